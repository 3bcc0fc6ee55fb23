#include "base/time/date_parse.h"

#include <stdckdint.h>

#include "base/core/text.h"
#include "base/time/date_parts.h"

typedef enum { DATE_VALID, DATE_UNRECOGNIZED, DATE_AMBIGUOUS_ORDER, DATE_AMBIGUOUS_CENTURY } DateScanResult;

static bool is_date_separator(char character) {
    return character == '-' || character == '/' || character == '.';
}

/* Skips the punctuation and whitespace that may precede or follow a month name. */
static void skip_separators(Scanner *input) {
    if (is_date_separator(scanner_peek(input)) || scanner_peek(input) == ',')
        input->next++;
    skip_whitespace(input);
}

static DateScanResult scan_trailing_year(Scanner *input, Date *date) {
    if (scan_number(input, 4, 4, &date->year))
        return DATE_VALID;
    return scan_number(input, 2, 2, &date->year) ? DATE_AMBIGUOUS_CENTURY : DATE_UNRECOGNIZED;
}

static DateScanResult scan_after_year(Scanner *input, Date *date) {
    char separator = scanner_peek(input);
    bool is_valid = is_date_separator(separator) && scan_char(input, separator) &&
                    (scan_number(input, 1, 2, &date->month) || scan_month_name(input, &date->month)) &&
                    scan_char(input, separator) && scan_number(input, 1, 2, &date->day);
    return is_valid ? DATE_VALID : DATE_UNRECOGNIZED;
}

static DateScanResult scan_after_day(Scanner *input, Date *date) {
    char separator = scanner_peek(input);
    skip_separators(input);
    if (scan_month_name(input, &date->month)) {
        skip_separators(input);
        return scan_trailing_year(input, date);
    }
    if (!is_date_separator(separator) || !scan_number(input, 1, 2, &date->month) || !scan_char(input, separator))
        return DATE_UNRECOGNIZED;
    skip_whitespace(input);
    return separator == '.' ? scan_trailing_year(input, date) : DATE_AMBIGUOUS_ORDER;
}

static DateScanResult scan_from_month(Scanner *input, Date *date) {
    if (!scan_month_name(input, &date->month))
        return DATE_UNRECOGNIZED;
    skip_separators(input);
    if (!scan_number(input, 1, 2, &date->day) || ascii_is_digit(scanner_peek(input)))
        return DATE_UNRECOGNIZED;
    skip_separators(input);
    return scan_trailing_year(input, date);
}

static DateScanResult scan_date(Scanner *input, Date *date) {
    if (!ascii_is_digit(scanner_peek(input)) && scan_weekday(input))
        skip_separators(input);
    const char *start = input->next;
    int64_t number;
    if (!scan_number(input, 1, 8, &number))
        return scan_from_month(input, date);
    ptrdiff_t length = input->next - start;
    if (length == 8) {
        *date = (Date){number / 10000, number / 100 % 100, number % 100};
        /* Require HHMMSS or no time; otherwise a 10-digit epoch number would parse as a date and an hour. */
        Scanner lookahead = *input;
        size_t time_digit_count = scanner_count_remaining(scan_digits(&lookahead));
        return time_digit_count == 0 || time_digit_count == 6 ? DATE_VALID : DATE_UNRECOGNIZED;
    }
    *date = (Date){.year = number, .day = number};
    DateScanResult result = length >= 4 ? scan_after_year(input, date) : scan_after_day(input, date);
    return result == DATE_VALID && (length == 3 || ascii_is_digit(scanner_peek(input))) ? DATE_UNRECOGNIZED : result;
}

static DateScanResult parse_unambiguous_format(Scanner input, DateParts *parts) {
    DateScanResult result = scan_date(&input, &parts->date);
    if (parts->date.year == 0)
        parts->date.month = 0; /* year 0 does not exist, so make the date invalid */
    if (result != DATE_VALID || scanner_is_at_end(&input))
        return result;
    bool needs_time = scan_keyword(&input, "t") || scan_char(&input, ':') || scan_char(&input, ',');
    skip_whitespace(&input);
    if (!needs_time && !ascii_is_digit(scanner_peek(&input)))
        parts->has_offset = scan_keyword(&input, "z");
    else if (!scan_clock(&input, parts))
        return DATE_UNRECOGNIZED;
    skip_whitespace(&input);
    if (parts->date.year > 0 && scan_keyword(&input, "bc"))
        parts->date.year = 1 - parts->date.year;
    return scanner_is_at_end(&input) ? DATE_VALID : DATE_UNRECOGNIZED;
}

static bool parse_epoch(Scanner input, int64_t ticks_per_second, ParsedTimestamp *timestamp) {
    bool is_negative = scan_minus(&input);
    Scanner digits = scan_digits(&input);
    int64_t number = 0, millionths = 0;
    if (scanner_is_at_end(&digits) || (scan_char(&input, '.') && !scan_microseconds(&input, &millionths)) ||
        !scanner_is_at_end(&input))
        return false;
    for (const char *next = digits.next; next < digits.end; next++)
        if (ckd_mul(&number, number, 10) || ckd_add(&number, number, *next - '0'))
            return false;
    *timestamp = timestamp_from_epoch(is_negative ? -number : number, ticks_per_second);
    if (ticks_per_second <= SECOND)
        timestamp->local_time +=
            instant_floor(is_negative ? -millionths : millionths, ticks_per_second) / ticks_per_second;
    return true;
}

static bool report_invalid_date(Scanner text, DateScanResult result, const char *format, Error *error) {
    TruncatedText quoted_text = text_truncate_for_message(text.next, scanner_count_remaining(text));
    if (format) {
        error_set(error, ERROR_RECORD, "\"%s\" does not match the date format %s", quoted_text.text, format);
        return fail_with_hint(error, "Correct the value, or `date_format`.");
    }
    if (result == DATE_AMBIGUOUS_ORDER) {
        error_set(error, ERROR_RECORD, "the date \"%s\" is ambiguous: its format can have the day or the month first",
                  quoted_text.text);
        return fail_with_hint(error, "Set `date_format`, such as MM/DD/YYYY HH24:MI:SS or DD/MM/YYYY HH24:MI:SS.");
    }
    if (result == DATE_AMBIGUOUS_CENTURY) {
        error_set(error, ERROR_RECORD, "the date \"%s\" is ambiguous: its year has two digits", quoted_text.text);
        return fail_with_hint(error, "Set `date_format`, such as DD-MON-RR, where RR is a year from 1950 to 2049.");
    }
    error_set(error, ERROR_RECORD, "\"%s\" is not a date in a recognized format", quoted_text.text);
    return fail_with_hint(
        error,
        "Write it as 2020-01-31 10:00:00, or set `date_format`; for an epoch number, `unit` under `updated_at`.");
}

bool timestamp_parse(Scanner text, const ParseOptions *parse_options, ParsedTimestamp *timestamp, Error *error) {
    text = scanner_trim(text);
    DateParts parts = {};
    /* Text that matches `date_format` is never parsed another way, even if the resulting date is invalid. */
    if (!parse_options->date_format || !date_format_match(parse_options->date_format, text, &parts)) {
        if (parse_options->epoch_per_second && parse_epoch(text, parse_options->epoch_per_second, timestamp))
            return true;
        Date format_date = parts.date;
        parts = (DateParts){};
        DateScanResult result = parse_unambiguous_format(text, &parts);
        /* If `date_format` matched the date and failed only on the time, its order of day and month still applies. */
        bool contradicts_format =
            format_date.year && format_date.month && format_date.day && format_date.month != parts.date.month;
        if (result != DATE_VALID || contradicts_format)
            return report_invalid_date(text, result, parse_options->date_format, error);
    }
    int64_t time_of_day_us;
    if (!calendar_is_valid_date(parts.date) || !date_parts_get_time_of_day(&parts, &time_of_day_us))
        return fail(error, ERROR_RECORD, "\"%s\" is a date or a time that does not exist",
                    text_truncate_for_message(text.next, scanner_count_remaining(text)).text);
    *timestamp = (ParsedTimestamp){(WideInstant)calendar_date_to_days(parts.date) * DAY + time_of_day_us,
                                   parts.offset_us, parts.has_offset};
    return true;
}

static bool has_day_and_month_swapped(Scanner text, const char *format, Error *error) {
    DateParts parts = {};
    if (!date_format_match(format, text, &parts) || parts.date.month <= 12 ||
        !calendar_is_valid_date((Date){parts.date.year, parts.date.day, parts.date.month}))
        return false;
    error_set(error, ERROR_RECORD, "the date \"%s\" has its day where the date format %s has the month",
              text_truncate_for_message(text.next, scanner_count_remaining(text)).text, format);
    error_set_hint(error, "Correct `date_format`, or the value if the other rows match the format.");
    return true;
}

bool date_needs_format(const char *text, size_t length, const ParseOptions *parse_options, Error *error) {
    Scanner input = scanner_trim(scanner_from_bytes(text, length));
    if (parse_options->date_format)
        return has_day_and_month_swapped(input, parse_options->date_format, error);
    Date date = {};
    Scanner remaining = input;
    DateScanResult result = scan_date(&remaining, &date);
    ParsedTimestamp epoch;
    if (result == DATE_VALID || result == DATE_UNRECOGNIZED ||
        (parse_options->epoch_per_second && parse_epoch(input, parse_options->epoch_per_second, &epoch)))
        return false;
    report_invalid_date(input, result, nullptr, error);
    return true;
}
