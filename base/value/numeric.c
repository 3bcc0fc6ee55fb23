#include "base/value/numeric.h"

#include <gmp.h>

constexpr int HEADER_BYTES = 8;
constexpr int BASE = 10000;
constexpr int MAX_INTEGER_DIGITS = 131072;
constexpr int MAX_SCALE = 16383;
/* Leaves two bytes of an __int128 for multiplying by up to 1000, which aligns the point with a base-10000 digit. */
constexpr size_t MAX_FAST_PATH_BYTES = 14;

static const int32_t POWERS_OF_TEN[] = {1, 10, 100, 1000};

/* A view of a numeric without leading or trailing zero digits. Zero has no digits. */
typedef struct {
    const uint8_t *digits;
    int32_t count, weight, scale;
    NumericSign sign;
} Numeric;

static bool is_infinite(NumericSign sign) {
    return sign == NUMERIC_INFINITY || sign == NUMERIC_MINUS_INFINITY;
}

static inline int32_t get_digit(const Numeric *number, int32_t index) {
    return index >= 0 && index < number->count ? load_int16(number->digits + (size_t)index * 2) : 0;
}

static inline Numeric unpack_numeric(Value value) {
    Numeric number = {value.data + HEADER_BYTES, (value.size - HEADER_BYTES) / 2, load_int16(value.data + 2),
                      load_int16(value.data + 6), (NumericSign)(uint16_t)load_int16(value.data + 4)};
    for (; number.count && !get_digit(&number, 0); number.digits += 2, number.count--)
        number.weight--;
    while (number.count && !get_digit(&number, number.count - 1))
        number.count--;
    if (!number.count) {
        number.weight = 0;
        number.sign = number.sign == NUMERIC_NEGATIVE ? NUMERIC_POSITIVE : number.sign;
    }
    return number;
}

static Value write_header(uint8_t *data, int64_t count, int64_t weight, NumericSign sign, int64_t scale) {
    store_int16(data, (int16_t)count);
    store_int16(data + 2, (int16_t)weight);
    store_int16(data + 4, (int16_t)sign);
    store_int16(data + 6, (int16_t)scale);
    return (Value){data, (int32_t)(HEADER_BYTES + count * 2)};
}

Value numeric_from_special(Arena *arena, NumericSign sign) {
    return write_header(arena_alloc(arena, HEADER_BYTES), 0, 0, sign, 0);
}

static bool report_overflow(Error *error) {
    return fail(error, ERROR_RECORD,
                "the number exceeds PostgreSQL's limit of %d digits before the decimal point and %d after it",
                MAX_INTEGER_DIGITS, MAX_SCALE);
}

static bool is_within_range(const Decimal *decimal, int64_t highest_power) {
    return highest_power < MAX_INTEGER_DIGITS && decimal_get_scale(decimal) <= MAX_SCALE &&
           decimal->exponent < INT32_MAX / 2;
}

bool numeric_can_hold(const Decimal *decimal) {
    int64_t highest_power, lowest_power;
    decimal_get_digit_range(decimal, &highest_power, &lowest_power);
    return is_within_range(decimal, highest_power);
}

bool numeric_from_decimal(Arena *arena, const Decimal *decimal, Value *result, Error *error) {
    int64_t highest_power, lowest_power;
    bool is_nonzero = decimal_get_digit_range(decimal, &highest_power, &lowest_power);
    if (!is_within_range(decimal, highest_power))
        return report_overflow(error);
    int64_t weight = instant_floor(highest_power, 4) / 4,
            count = is_nonzero ? weight - instant_floor(lowest_power, 4) / 4 + 1 : 0;
    uint8_t *data = arena_alloc(arena, (size_t)(HEADER_BYTES + count * 2));
    for (int64_t i = 0; i < count; i++) {
        int digit = 0;
        for (int digit_power = 3; digit_power >= 0; digit_power--)
            digit = digit * 10 + decimal_get_digit(decimal, (weight - i) * 4 + digit_power);
        store_int16(data + HEADER_BYTES + i * 2, (int16_t)digit);
    }
    NumericSign sign = is_nonzero && decimal->is_negative ? NUMERIC_NEGATIVE : NUMERIC_POSITIVE;
    *result = write_header(data, count, weight, sign, decimal_get_scale(decimal));
    return true;
}

/* Encodes `number` times 10^-scale. `number` must fit in MAX_FAST_PATH_BYTES. */
static Value encode_scaled_integer(Arena *arena, __int128 number, int32_t scale) {
    int32_t padding = -scale & 3, count = 0, zero_count = 0;
    unsigned __int128 magnitude = (unsigned __int128)(number < 0 ? -number : number) * (unsigned)POWERS_OF_TEN[padding];
    int16_t digits[10];
    for (; magnitude > UINT64_MAX; magnitude /= BASE)
        digits[count++] = (int16_t)(magnitude % BASE);
    for (uint64_t magnitude64 = (uint64_t)magnitude; magnitude64; magnitude64 /= BASE)
        digits[count++] = (int16_t)(magnitude64 % BASE);
    while (zero_count < count && !digits[zero_count])
        zero_count++;
    uint8_t *data = arena_alloc(arena, HEADER_BYTES + (size_t)(count - zero_count) * 2);
    for (int32_t i = 0; i < count - zero_count; i++)
        store_int16(data + HEADER_BYTES + (size_t)i * 2, digits[count - 1 - i]);
    return write_header(data, count - zero_count, count ? count - 1 - (scale + padding) / 4 : 0,
                        number < 0 ? NUMERIC_NEGATIVE : NUMERIC_POSITIVE, scale);
}

Value numeric_from_integer(Arena *arena, int64_t number) {
    return encode_scaled_integer(arena, number, 0);
}

static bool encode_big_integer(Arena *arena, Bytes unscaled, int32_t scale, Value *result, Error *error) {
    if (unscaled.size > (MAX_INTEGER_DIGITS + MAX_SCALE) / 2)
        return report_overflow(error);
    bool is_negative = unscaled.size && unscaled.data[0] >= 0x80;
    mpz_t number;
    mpz_init(number);
    mpz_import(number, unscaled.size, 1, 1, 1, 0, unscaled.data);
    if (is_negative) {
        mpz_neg(number, number);
        mpz_fdiv_r_2exp(number, number, unscaled.size * 8);
    }
    char *text = mpz_get_str(arena_alloc(arena, mpz_sizeinbase(number, 10) + 2), 10, number);
    mpz_clear(number);
    Decimal decimal = {scanner_from_bytes(text, strlen(text)), scanner_from_bytes(text, 0), -(int64_t)scale,
                       is_negative};
    return numeric_from_decimal(arena, &decimal, result, error);
}

bool value_from_decimal(Arena *arena, Bytes unscaled, int32_t scale, Value *result, Error *error) {
    /* Skip redundant sign-extension bytes. */
    while (unscaled.size > 1 && unscaled.data[0] == (unscaled.data[1] >= 0x80 ? 0xFF : 0))
        unscaled = (Bytes){unscaled.data + 1, unscaled.size - 1};
    if (unscaled.size > MAX_FAST_PATH_BYTES || scale < 0 || scale > MAX_SCALE)
        return encode_big_integer(arena, unscaled, scale, result, error);
    __int128 number = unscaled.size && unscaled.data[0] >= 0x80 ? -1 : 0;
    for (size_t i = 0; i < unscaled.size; i++)
        number = number * 256 + unscaled.data[i];
    *result = encode_scaled_integer(arena, number, scale);
    return true;
}

/* Returns the power of ten of the last nonzero decimal digit. */
static int32_t get_lowest_power(const Numeric *number) {
    int32_t power = (number->weight - number->count + 1) * 4;
    for (int32_t last = get_digit(number, number->count - 1); last && last % 10 == 0; last /= 10)
        power++;
    return power;
}

static int32_t get_highest_power(const Numeric *number) {
    int32_t first = get_digit(number, 0);
    return number->weight * 4 + (first >= 10) + (first >= 100) + (first >= 1000);
}

bool numeric_apply_typmod(Arena *arena, int32_t modifier, Value *value, Error *error) {
    Numeric number = unpack_numeric(*value);
    NumericLimits limits = numeric_limits_from_typmod(modifier);
    if (number.sign == NUMERIC_NAN)
        return true;
    if (is_infinite(number.sign) || (number.count && get_highest_power(&number) >= limits.precision - limits.scale))
        return fail(error, ERROR_RECORD, "the number is too large for numeric(%d,%d)", limits.precision, limits.scale);
    if (number.count && get_lowest_power(&number) < -limits.scale) {
        error_set(error, ERROR_RECORD, "the number has more decimal places than numeric(%d,%d) stores",
                  limits.precision, limits.scale);
        return fail_with_hint(error,
                              "Set `round: true` for the field under `columns`, or alter the column to hold it.");
    }
    int32_t scale = limits.scale > 0 ? limits.scale : 0;
    if (number.scale != scale) {
        uint8_t *copy = arena_copy(arena, value->data, (size_t)value->size);
        store_int16(copy + 6, (int16_t)scale);
        value->data = copy;
    }
    return true;
}

void numeric_canonicalize(Buffer *out, Value value) {
    Numeric number = unpack_numeric(value);
    int32_t lowest_power = get_lowest_power(&number);
    uint8_t *data = buffer_extend(out, HEADER_BYTES + (size_t)number.count * 2);
    write_header(data, number.count, number.weight, number.sign, lowest_power < 0 ? -lowest_power : 0);
    memcpy(data + HEADER_BYTES, number.digits, (size_t)number.count * 2);
}

bool numeric_equal(Value first, Value second) {
    Numeric first_number = unpack_numeric(first), second_number = unpack_numeric(second);
    return first_number.sign == second_number.sign && first_number.weight == second_number.weight &&
           first_number.count == second_number.count &&
           memcmp(first_number.digits, second_number.digits, (size_t)first_number.count * 2) == 0;
}

void numeric_print(Buffer *out, Value value) {
    Numeric number = unpack_numeric(value);
    if (number.sign == NUMERIC_NEGATIVE || number.sign == NUMERIC_MINUS_INFINITY)
        buffer_add_byte(out, '-');
    if (number.sign == NUMERIC_NAN || is_infinite(number.sign)) {
        buffer_add_text(out, number.sign == NUMERIC_NAN ? "NaN" : "Infinity");
        return;
    }
    int32_t highest_power = get_highest_power(&number);
    for (int32_t power = highest_power > 0 ? highest_power : 0; power >= -number.scale; power--) {
        if (power == -1)
            buffer_add_byte(out, '.');
        int32_t digit_power = power & 3, digit = get_digit(&number, number.weight - (power - digit_power) / 4);
        buffer_add_byte(out, (uint8_t)('0' + digit / POWERS_OF_TEN[digit_power] % 10));
    }
}
