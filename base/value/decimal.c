#include "base/value/decimal.h"

#include "base/core/text.h"

bool scan_decimal(Scanner *input, char decimal_separator, Decimal *decimal) {
    decimal->is_negative = scan_minus(input);
    decimal->integer_part = scan_digits(input);
    decimal->fraction = scan_char(input, decimal_separator) ? scan_digits(input) : (Scanner){input->next, input->next};
    decimal->exponent = 0;
    if (scanner_is_at_end(&decimal->integer_part) && scanner_is_at_end(&decimal->fraction))
        return false;
    if (!scan_keyword(input, "e"))
        return true;
    bool is_negative = scan_minus(input);
    Scanner digits = scan_digits(input);
    int64_t exponent = 0;
    for (const char *next = digits.next; next < digits.end; next++) {
        exponent = exponent * 10 + (*next - '0');
        if (exponent > MAX_DECIMAL_EXPONENT)
            exponent = MAX_DECIMAL_EXPONENT;
    }
    decimal->exponent = is_negative ? -exponent : exponent;
    return !scanner_is_at_end(&digits);
}

static const char *scan_group_separator(Scanner *input, char decimal_separator) {
    /* The last three are U+00A0 (no-break space), U+202F (narrow no-break space) and U+2019 (apostrophe). */
    static const char *const SEPARATORS[] = {",", ".", " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"};
    for (size_t i = 0; i < COUNT_OF(SEPARATORS); i++)
        if (SEPARATORS[i][0] != decimal_separator && scan_keyword(input, SEPARATORS[i]))
            return SEPARATORS[i];
    return nullptr;
}

/* Copies `input` without its thousands separators, which must be identical and each precede exactly three digits. Sets
 * `is_ambiguous` for a text such as 1,234, whose only separator could be a decimal separator. */
static bool remove_group_separators(Arena *arena, Scanner input, char decimal_separator, Scanner *ungrouped,
                                    bool *is_ambiguous) {
    const char *start = input.next;
    char *copy = arena_alloc(arena, scanner_count_remaining(input));
    scan_minus(&input);
    Scanner group = scan_digits(&input);
    if (scanner_is_at_end(&group) || scanner_count_remaining(group) > 3 || *group.next == '0')
        return false;
    char *end = mempcpy(copy, start, (size_t)(input.next - start));
    const char *first = scan_group_separator(&input, decimal_separator);
    size_t separator_count = 0;
    for (const char *separator = first; separator;
         separator = scan_group_separator(&input, decimal_separator), separator_count++) {
        group = scan_digits(&input);
        if (separator != first || scanner_count_remaining(group) != 3)
            return false;
        end = mempcpy(end, group.next, 3);
    }
    *is_ambiguous =
        separator_count == 1 && (*first == ',' || *first == '.') && scanner_peek(&input) != decimal_separator;
    *ungrouped = (Scanner){copy, mempcpy(end, input.next, scanner_count_remaining(input))};
    return true;
}

static bool parse_ungrouped(Scanner text, char decimal_separator, Decimal *decimal) {
    return scan_decimal(&text, decimal_separator, decimal) && scanner_is_at_end(&text);
}

bool decimal_parse(Arena *arena, Scanner text, bool decimal_comma, Decimal *decimal, Error *error) {
    char decimal_separator = decimal_comma ? ',' : '.', other_separator = decimal_comma ? '.' : ',';
    if (parse_ungrouped(text, decimal_separator, decimal))
        return true;
    Scanner ungrouped;
    bool is_ambiguous = false;
    bool is_grouped = remove_group_separators(arena, text, decimal_separator, &ungrouped, &is_ambiguous) &&
                      parse_ungrouped(ungrouped, decimal_separator, decimal);
    if (is_grouped && !is_ambiguous)
        return true;
    TruncatedText quoted_text = text_truncate_for_message(text.next, scanner_count_remaining(text));
    const char *other_name = decimal_comma ? "point" : "comma";
    if (is_grouped)
        error_set(error, ERROR_RECORD, "\"%s\" is ambiguous: its %s may be a thousands separator or a decimal %s",
                  quoted_text.text, other_name, other_name);
    else if (parse_ungrouped(text, other_separator, decimal) ||
             (remove_group_separators(arena, text, other_separator, &ungrouped, &is_ambiguous) &&
              parse_ungrouped(ungrouped, other_separator, decimal)))
        error_set(error, ERROR_RECORD, "\"%s\" has a decimal %s", quoted_text.text, other_name);
    else
        return fail(error, ERROR_RECORD, "\"%s\" is not a number", quoted_text.text);
    return fail_with_hint(error, "If the source writes decimal %ss, set `decimal: %s` under `csv`.%s", other_name,
                          other_name, is_grouped ? " Otherwise export it without thousands separators." : "");
}

bool decimal_get_digit_range(const Decimal *decimal, int64_t *highest_power, int64_t *lowest_power) {
    *highest_power = decimal->exponent + (int64_t)scanner_count_remaining(decimal->integer_part) - 1;
    *lowest_power = decimal->exponent - (int64_t)scanner_count_remaining(decimal->fraction);
    while (*highest_power >= *lowest_power && !decimal_get_digit(decimal, *highest_power))
        --*highest_power;
    if (*highest_power < *lowest_power) {
        *highest_power = *lowest_power = 0;
        return false;
    }
    while (!decimal_get_digit(decimal, *lowest_power))
        ++*lowest_power;
    return true;
}

int64_t decimal_get_scale(const Decimal *decimal) {
    int64_t scale = (int64_t)scanner_count_remaining(decimal->fraction) - decimal->exponent;
    return scale > 0 ? scale : 0;
}

void decimal_print(Buffer *out, const Decimal *decimal, int64_t scale) {
    int64_t highest_power, lowest_power;
    if (decimal_get_digit_range(decimal, &highest_power, &lowest_power) && decimal->is_negative)
        buffer_add_byte(out, '-');
    for (int64_t power = highest_power > 0 ? highest_power : 0; power >= -scale; power--) {
        if (power == -1)
            buffer_add_byte(out, '.');
        buffer_add_byte(out, (uint8_t)('0' + decimal_get_digit(decimal, power)));
    }
}

bool decimal_equal(const Decimal *first, const Decimal *second) {
    int64_t highest_power, lowest_power, second_highest_power, second_lowest_power;
    bool is_nonzero = decimal_get_digit_range(first, &highest_power, &lowest_power);
    decimal_get_digit_range(second, &second_highest_power, &second_lowest_power);
    if (highest_power != second_highest_power || lowest_power != second_lowest_power ||
        (is_nonzero && first->is_negative != second->is_negative))
        return false;
    for (int64_t power = highest_power; power >= lowest_power; power--)
        if (decimal_get_digit(first, power) != decimal_get_digit(second, power))
            return false;
    return true;
}
