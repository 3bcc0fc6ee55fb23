#include "base/time/date_parts.h"

/* Matches a full name or its first three letters. Returns its 1-based index in `names`, or 0. */
static int64_t scan_name(Scanner *input, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char abbreviation[4] = {names[i][0], names[i][1], names[i][2], '\0'};
        if (scan_keyword(input, names[i]) || scan_keyword(input, abbreviation))
            return (int64_t)i + 1;
    }
    return 0;
}

bool scan_month_name(Scanner *input, int64_t *month) {
    static const char *const NAMES[] = {"january", "february", "march",     "april",   "may",      "june",
                                        "july",    "august",   "september", "october", "november", "december"};
    *month = scan_name(input, NAMES, COUNT_OF(NAMES));
    if (*month == 9)
        scan_keyword(input, "t"); /* Sept */
    return *month != 0;
}

bool scan_weekday(Scanner *input) {
    static const char *const NAMES[] = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
    return scan_name(input, NAMES, COUNT_OF(NAMES)) != 0;
}

bool scan_meridiem(Scanner *input, DateParts *parts) {
    if (scan_keyword(input, "am") || scan_keyword(input, "a.m."))
        parts->hour_style = HOURS_AM;
    else if (scan_keyword(input, "pm") || scan_keyword(input, "p.m."))
        parts->hour_style = HOURS_PM;
    else
        return false;
    return true;
}

static bool scan_signed_offset(Scanner *input, int64_t *offset_us) {
    Scanner lookahead = *input;
    bool is_negative = scan_minus(&lookahead);
    int64_t hours = 0, minutes = 0, seconds = 0;
    if (lookahead.next == input->next || !scan_number(&lookahead, 1, 2, &hours))
        return false;
    if (!scan_char(&lookahead, ':'))
        scan_number(&lookahead, 2, 2, &minutes);
    else if (!scan_number(&lookahead, 2, 2, &minutes) ||
             (scan_char(&lookahead, ':') && !scan_number(&lookahead, 2, 2, &seconds)))
        return false;
    if (hours > 15 || minutes > 59 || seconds > 59)
        return false;
    *offset_us = (is_negative ? -1 : 1) * (hours * HOUR + minutes * MINUTE + seconds * SECOND);
    *input = lookahead;
    return true;
}

/* The offset in GMT+2 is not consumed: common usage and POSIX give it opposite signs. */
bool scan_offset(Scanner *input, DateParts *parts) {
    parts->has_offset = scan_keyword(input, "z") || scan_signed_offset(input, &parts->offset_us) ||
                        scan_keyword(input, "utc") || scan_keyword(input, "gmt");
    return parts->has_offset;
}

bool scan_clock(Scanner *input, DateParts *parts) {
    const char *start = input->next;
    if (!scan_number(input, 1, 2, &parts->hour))
        return false;
    bool has_minutes, has_seconds;
    if (scan_char(input, ':')) {
        has_minutes = scan_number(input, 2, 2, &parts->minute);
        has_seconds = scan_char(input, ':');
        if (!has_minutes || (has_seconds && !scan_number(input, 2, 2, &parts->second)))
            return false;
    } else {
        has_minutes = input->next - start == 2 && scan_number(input, 2, 2, &parts->minute);
        has_seconds = has_minutes && scan_number(input, 2, 2, &parts->second);
    }
    if (has_seconds && (scan_char(input, '.') || scan_char(input, ',')) &&
        !scan_microseconds(input, &parts->microsecond))
        return false;
    skip_whitespace(input);
    if (scanner_is_at_end(input))
        return has_minutes;
    bool has_meridiem = scan_meridiem(input, parts);
    skip_whitespace(input);
    scan_offset(input, parts);
    return has_minutes || has_meridiem;
}

bool date_parts_get_time_of_day(const DateParts *parts, int64_t *microseconds) {
    int64_t hour = parts->hour;
    if (parts->hour_style != HOURS_24) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + (parts->hour_style == HOURS_PM ? 12 : 0);
    }
    /* As in PostgreSQL, 24:00:00 and a leap second carry into the next day or minute. */
    *microseconds = hour * HOUR + parts->minute * MINUTE + parts->second * SECOND + parts->microsecond;
    return parts->minute < 60 && parts->second <= 60 && *microseconds <= DAY;
}
