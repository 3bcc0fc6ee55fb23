#include "base/time/date_format.h"

#include "base/core/text.h"
#include "base/time/date_parts.h"

typedef enum {
    PART_YEAR,
    PART_MONTH,
    PART_DAY,
    PART_WEEKDAY,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_FRACTION,
    PART_MERIDIEM,
    PART_OFFSET,
    PART_COUNT,
} PartKind;

typedef struct {
    const char *name;
    PartKind part;
    int variant; /* for a two-digit year, the lowest value that means 19xx; 12 for a 12-hour clock; 1 for a month name
                  */
} Pattern;

/* Matched in order, so a name precedes any name that is a prefix of it. */
static const Pattern PATTERNS[] = {
    {"mm", PART_MONTH, 0},      {"dd", PART_DAY, 0},         {"yyyy", PART_YEAR, 0},     {"hh24", PART_HOUR, 0},
    {"mi", PART_MINUTE, 0},     {"ss", PART_SECOND, 0},      {"yy", PART_YEAR, 70},      {"rrrr", PART_YEAR, 0},
    {"rr", PART_YEAR, 50},      {"month", PART_MONTH, 1},    {"mon", PART_MONTH, 1},     {"hh12", PART_HOUR, 12},
    {"hh", PART_HOUR, 12},      {"ms", PART_FRACTION, 0},    {"us", PART_FRACTION, 0},   {"ns", PART_FRACTION, 0},
    {"ff", PART_FRACTION, 0},   {"am", PART_MERIDIEM, 0},    {"pm", PART_MERIDIEM, 0},   {"a.m.", PART_MERIDIEM, 0},
    {"p.m.", PART_MERIDIEM, 0}, {"tzh:tzm", PART_OFFSET, 0}, {"tzhtzm", PART_OFFSET, 0}, {"tzh", PART_OFFSET, 0},
    {"of", PART_OFFSET, 0},     {"z", PART_OFFSET, 0},       {"\"z\"", PART_OFFSET, 0},  {"day", PART_WEEKDAY, 0},
    {"dy", PART_WEEKDAY, 0},
};

/* Consumes one element of `format`. Returns its pattern, or nullptr if it is a literal (one character or a quoted
 * string), which is then stored in `literal`. */
static const Pattern *scan_element(Scanner *format, Scanner *literal) {
    char first_character = ascii_to_lower(*format->next);
    for (size_t i = 0; (ascii_is_letter(first_character) || first_character == '"') && i < COUNT_OF(PATTERNS); i++) {
        if (PATTERNS[i].name[0] == first_character && scan_keyword(format, PATTERNS[i].name)) {
            if (first_character == 'f')
                scan_digits(format); /* FF6 */
            return &PATTERNS[i];
        }
    }
    const char *closing_quote =
        first_character == '"' ? memchr(format->next + 1, '"', scanner_count_remaining(*format) - 1) : nullptr;
    *literal = closing_quote ? (Scanner){format->next + 1, closing_quote} : (Scanner){format->next, format->next + 1};
    format->next = closing_quote ? closing_quote + 1 : format->next + 1;
    return nullptr;
}

static bool scan_literal(Scanner *input, Scanner literal) {
    for (const char *next = literal.next; next < literal.end; next++) {
        char keyword[2] = {ascii_to_lower(*next), '\0'};
        /* A space matches any amount of whitespace. A trailing one may also be absent before a letter, as in 3:04PM. */
        if (!(*next == ' ' ? skip_whitespace(input) || (next + 1 == literal.end && ascii_is_letter(scanner_peek(input)))
                           : scan_keyword(input, keyword)))
            return false;
    }
    return true;
}

static bool scan_year(Scanner *input, int pivot, int64_t *year) {
    if (!pivot)
        return scan_number(input, 4, 4, year) && *year > 0;
    if (!scan_number(input, 2, 2, year))
        return false;
    *year += *year < pivot ? 2000 : 1900;
    return true;
}

static bool scan_part(Scanner *input, const Pattern *pattern, int min_digits, DateParts *parts) {
    switch (pattern->part) {
    case PART_YEAR:
        return scan_year(input, pattern->variant, &parts->date.year);
    case PART_MONTH:
        return pattern->variant ? scan_month_name(input, &parts->date.month)
                                : scan_number(input, min_digits, 2, &parts->date.month);
    case PART_DAY:
        return scan_number(input, min_digits, 2, &parts->date.day);
    case PART_WEEKDAY:
        return scan_weekday(input);
    case PART_HOUR:
        return scan_number(input, min_digits, 2, &parts->hour);
    case PART_MINUTE:
        return scan_number(input, 2, 2, &parts->minute);
    case PART_SECOND:
        return scan_number(input, 2, 2, &parts->second);
    case PART_FRACTION:
        return scan_microseconds(input, &parts->microsecond);
    case PART_MERIDIEM:
        return scan_meridiem(input, parts);
    default:
        return scan_offset(input, parts);
    }
}

/* The text may omit the entire time, or only its seconds, fraction or offset. */
static bool is_optional_part(PartKind part, bool has_hour) {
    bool is_date_part = part == PART_YEAR || part == PART_MONTH || part == PART_DAY || part == PART_WEEKDAY;
    return !is_date_part && (!has_hour || (part != PART_MINUTE && part != PART_MERIDIEM));
}

bool date_format_match(const char *format, Scanner text, DateParts *parts) {
    bool has_hour = false, follows_digit = false, follows_literal = false;
    for (Scanner remaining_format = scanner_from_bytes(format, strlen(format)), literal;
         !scanner_is_at_end(&remaining_format);) {
        const Pattern *pattern = scan_element(&remaining_format, &literal);
        if (scanner_is_at_end(&text)) {
            if (pattern && (follows_literal || !is_optional_part(pattern->part, has_hour)))
                return false;
            continue;
        }
        follows_literal = !pattern;
        if (!pattern) {
            if (!scan_literal(&text, literal))
                return false;
            if (!scanner_is_at_end(&literal) && literal.end[-1] == ' ')
                skip_whitespace(&remaining_format);
        } else {
            /* Without a separator, as in YYYYMMDD, a one-digit part would be ambiguous. */
            if (!scan_part(&text, pattern, follows_digit ? 2 : 1, parts))
                return false;
            has_hour = has_hour || pattern->part == PART_HOUR;
        }
        follows_digit = pattern && ascii_is_digit(text.next[-1]);
    }
    return scanner_is_at_end(&text);
}

static bool report_invalid_format(const char *format, const char *cause, const char *hint, Error *error) {
    error_set(error, ERROR_CONFIG, "the date format \"%s\" %s", text_truncate_for_message(format, strlen(format)).text,
              cause);
    return fail_with_hint(error, "%s", hint);
}

bool date_format_check(const char *format, Error *error) {
    static const char SYNTAX_HINT[] =
        "A format consists of YYYY, YY, RR, MM, MON, MONTH, DD, DY, DAY, HH24, HH12, MI, SS, "
        "MS, US, NS, FF, AM, TZH:TZM, punctuation and \"quoted text\", as in "
        "MM/DD/YYYY HH24:MI:SS.";
    const Pattern *seen[PART_COUNT] = {};
    for (Scanner remaining_format = scanner_from_bytes(format, strlen(format)), literal;
         !scanner_is_at_end(&remaining_format);) {
        char first_character = ascii_to_lower(*remaining_format.next);
        const Pattern *pattern = scan_element(&remaining_format, &literal);
        if (!pattern && (first_character == '%' || (ascii_is_letter(first_character) && first_character != 't')))
            return report_invalid_format(format, "has an unknown pattern", SYNTAX_HINT, error);
        if (!pattern && first_character == '"' && remaining_format.next == literal.end)
            return report_invalid_format(format, "has an unterminated quote", SYNTAX_HINT, error);
        if (pattern && seen[pattern->part])
            return report_invalid_format(format, "has two patterns for the same part",
                                         "MM is the month; minutes are MI.", error);
        if (pattern)
            seen[pattern->part] = pattern;
    }
    if (!seen[PART_YEAR] || !seen[PART_MONTH] || !seen[PART_DAY])
        return report_invalid_format(format, "lacks the year, the month or the day", SYNTAX_HINT, error);
    if ((seen[PART_HOUR] && seen[PART_HOUR]->variant == 12) != (seen[PART_MERIDIEM] != nullptr))
        return report_invalid_format(
            format, "needs HH12 and AM together, or neither",
            "HH and HH12 are 12-hour patterns, and require AM. For hours from 0 to 23, write HH24.", error);
    return true;
}
