/* Private to base/: scanners for the parts of a date or a time, shared by date_parse.c and date_format.c. Each returns
 * false if the input does not match, and may then have advanced it. */
#pragma once

#include "base/core/scanner.h"
#include "base/time/calendar.h"

typedef enum { HOURS_24, HOURS_AM, HOURS_PM } HourStyle;

/* The parts as they were written, not yet validated. */
typedef struct DateParts {
    Date date;
    int64_t hour, minute, second, microsecond, offset_us;
    HourStyle hour_style;
    bool has_offset;
} DateParts;

/* These accept an English name or its first three letters. */
bool scan_month_name(Scanner *input, int64_t *month);
bool scan_weekday(Scanner *input);
/* AM or PM. */
bool scan_meridiem(Scanner *input, DateParts *parts);
/* Z, UTC, GMT, or a signed offset such as +01, +0130 or -01:30. */
bool scan_offset(Scanner *input, DateParts *parts);
/* A time of day, optionally followed by AM or PM and by an offset. */
bool scan_clock(Scanner *input, DateParts *parts);
/* Returns false if the hour, minute or second is out of range. */
bool date_parts_get_time_of_day(const DateParts *parts, int64_t *microseconds);
