#include "codecs/avro/writer_scalar.h"

#include <errno.h>
#include <gmp.h>
#include <math.h>
#include <stdlib.h>

#include "base/core/scanner.h"
#include "base/core/text.h"
#include "base/time/calendar.h"
#include "base/value/binary.h"

constexpr int32_t MAX_DECIMAL_SCALE = 1000;
constexpr size_t MAX_DECIMAL_BYTES = 1000;
constexpr int NANOS_PER_MICRO = 1000;
constexpr int MICRO_DIGITS = 6;
constexpr int NANO_DIGITS = 9;

static bool parse_text(Arena *arena, Bytes text, TypeKind kind, const ParseOptions *parse_options, Value *value,
                       Error *error) {
    return value_convert(arena, (Type){.kind = TYPE_TEXT}, value_from_bytes(text), (Type){.kind = kind}, parse_options,
                         value, error) &&
           (value->size >= 0 || fail(error, ERROR_RECORD, "the text is empty"));
}

static bool report_invalid_text(Error *error, Bytes text, const char *reason) {
    return fail(error, ERROR_RECORD, "%s %s", text_truncate_for_message(text.data, text.size).text, reason);
}

/* The timestamp parser has microsecond precision, so remove further digits from `text` and return them in
 * `nanoseconds`. Returns false if there are more than nine fractional digits. */
static bool extract_nanoseconds(Arena *arena, Bytes *text, int64_t *nanoseconds) {
    const char *start = (const char *)text->data, *point = memrchr(start, '.', text->size);
    if (!point)
        return true;
    Scanner suffix = {point + 1, start + text->size}, digits = scan_digits(&suffix);
    size_t count = scanner_count_remaining(digits);
    if (count <= MICRO_DIGITS)
        return true;
    for (size_t i = MICRO_DIGITS; i < NANO_DIGITS; i++)
        *nanoseconds = *nanoseconds * 10 + (i < count ? digits.next[i] - '0' : 0);
    const char *truncated = arena_printf(arena, "%.*s%.*s", (int)(digits.next - start) + MICRO_DIGITS, start,
                                         (int)scanner_count_remaining(suffix), suffix.next);
    *text = bytes_from_cstring(truncated);
    return count <= NANO_DIGITS;
}

static bool parse_ticks(Arena *arena, const AvroNode *node, Bytes text, const ParseOptions *parse_options,
                        int64_t *number, Error *error) {
    Bytes truncated = text;
    int64_t nanoseconds = 0;
    bool is_exact = extract_nanoseconds(arena, &truncated, &nanoseconds);
    Value value;
    if (!parse_text(arena, truncated, node->type.kind, parse_options, &value, error))
        return false;
    __int128 total_ns = (__int128)value_get_integer(value) + (node->decode_kind == DECODE_TIME ? 0 : POSTGRES_EPOCH);
    total_ns = total_ns * NANOS_PER_MICRO + nanoseconds;
    int64_t tick_ns = SECOND * NANOS_PER_MICRO / node->ticks_per_second;
    if (value_get_integer(value) == INT64_MAX || value_get_integer(value) == INT64_MIN ||
        total_ns / tick_ns > INT64_MAX || total_ns / tick_ns < INT64_MIN)
        return report_invalid_text(error, text, "is outside the range of the schema's type");
    *number = (int64_t)(total_ns / tick_ns);
    return (is_exact && total_ns % tick_ns == 0) ||
           report_invalid_text(error, text, "has finer digits than the schema's type holds");
}

bool datum_writer_convert_integer(Arena *arena, const AvroNode *node, Bytes text, bool is_number,
                                  const ParseOptions *parse_options, int64_t *number, Error *error) {
    if (!is_number && node->decode_kind != DECODE_DATE)
        return parse_ticks(arena, node, text, parse_options, number, error);
    Value value;
    TypeKind kind = !is_number ? TYPE_DATE : node->kind == AVRO_KIND_INT ? TYPE_INT4 : TYPE_INT8;
    if (!parse_text(arena, text, kind, is_number ? &(ParseOptions){} : parse_options, &value, error))
        return false;
    *number = value_get_integer(value);
    if (is_number)
        return true;
    if (*number == INT32_MAX || *number == INT32_MIN)
        return report_invalid_text(error, text, "is outside the range of the schema's type");
    *number += POSTGRES_EPOCH_DAY;
    return true;
}

bool datum_writer_convert_float(Arena *arena, const AvroNode *node, Bytes text, double *number, Error *error) {
    char *start = arena_strndup(arena, text.data, text.size), *end;
    errno = 0;
    *number = node->kind == AVRO_KIND_FLOAT ? strtof(start, &end) : strtod(start, &end);
    if (end == start || end != start + text.size)
        return report_invalid_text(error, text, "is not a number");
    return errno != ERANGE || (*number != 0 && isfinite(*number)) ||
           report_invalid_text(error, text, "is outside the range of the schema's type");
}

/* Sets `unscaled` to the number times 10^scale. Fails if that is not an integer. */
static bool parse_unscaled(Arena *arena, Bytes text, int32_t scale, mpz_t unscaled, Error *error) {
    Value value;
    if (!parse_text(arena, text, TYPE_NUMERIC, &(ParseOptions){}, &value, error))
        return false;
    Buffer formatted = {};
    value_format(&formatted, (Type){.kind = TYPE_NUMERIC}, value);
    char *fraction = arena_strndup(arena, formatted.data, formatted.size), *integer_part = strsep(&fraction, ".");
    buffer_free(&formatted);
    if (mpz_set_str(unscaled, arena_printf(arena, "%s%s", integer_part, fraction ? fraction : ""), 10) != 0)
        return report_invalid_text(error, text, "cannot be an Avro decimal");
    int64_t shift = scale - (int64_t)(fraction ? strlen(fraction) : 0);
    for (; shift > 0; shift--)
        mpz_mul_ui(unscaled, unscaled, 10);
    for (; shift < 0; shift++)
        if (mpz_tdiv_q_ui(unscaled, unscaled, 10) != 0)
            return report_invalid_text(error, text,
                                       arena_printf(arena, "has more decimal places than the schema's %d", scale));
    return true;
}

static bool fits_precision(const mpz_t unscaled, int32_t precision) {
    if (precision < 1 || mpz_sizeinbase(unscaled, 10) <= (size_t)precision)
        return true;
    /* mpz_sizeinbase may count one digit too many. */
    mpz_t limit;
    mpz_init(limit);
    mpz_ui_pow_ui(limit, 10, (unsigned long)precision);
    bool is_in_range = mpz_cmpabs(unscaled, limit) < 0;
    mpz_clear(limit);
    return is_in_range;
}

/* Returns big-endian bytes; `data` is nullptr if they do not fit a fixed. Modifies `unscaled`. */
static Bytes encode_twos_complement(Arena *arena, const AvroNode *node, mpz_t unscaled) {
    bool is_negative = mpz_sgn(unscaled) < 0;
    if (is_negative)
        mpz_com(unscaled, unscaled);
    size_t bits = mpz_sizeinbase(unscaled, 2), size = node->kind == AVRO_KIND_FIXED ? node->size : bits / 8 + 1;
    if (size <= bits / 8 || size > MAX_DECIMAL_BYTES)
        return (Bytes){};
    uint8_t *bytes = arena_array(arena, uint8_t, size);
    mpz_export(bytes + size - (bits + 7) / 8, nullptr, 1, 1, 1, 0, unscaled);
    for (size_t i = 0; is_negative && i < size; i++)
        bytes[i] = (uint8_t)~bytes[i];
    return (Bytes){bytes, size};
}

static bool encode_decimal(Arena *arena, const AvroNode *node, Bytes text, int32_t precision, Bytes *bytes,
                           Error *error) {
    if (node->scale > MAX_DECIMAL_SCALE || node->scale < -MAX_DECIMAL_SCALE)
        return fail(error, ERROR_RECORD, "the schema's scale exceeds %d", MAX_DECIMAL_SCALE);
    mpz_t unscaled;
    mpz_init(unscaled);
    bool ok = parse_unscaled(arena, text, node->scale, unscaled, error);
    *bytes = ok && fits_precision(unscaled, precision) ? encode_twos_complement(arena, node, unscaled) : (Bytes){};
    mpz_clear(unscaled);
    return ok && (bytes->data || report_invalid_text(error, text, "has more digits than the schema's decimal holds"));
}

bool datum_writer_convert_bytes(Arena *arena, const AvroNode *node, Bytes text, int32_t precision, Bytes *bytes,
                                Error *error) {
    if (node->decode_kind == DECODE_DECIMAL)
        return encode_decimal(arena, node, text, precision, bytes, error);
    if (node->decode_kind != DECODE_BYTES)
        return fail(error, ERROR_RECORD, "values of this logical type cannot be written from JSON");
    Value value = {text.data, (int32_t)text.size};
    bool needs_parsing = node->type.kind == TYPE_UUID || (text.size >= 2 && memcmp(text.data, "\\x", 2) == 0);
    if (needs_parsing && !parse_text(arena, text, node->type.kind, &(ParseOptions){}, &value, error))
        return false;
    *bytes = (Bytes){value.data, (size_t)value.size};
    return true;
}
