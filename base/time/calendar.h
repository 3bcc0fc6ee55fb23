/* The proleptic Gregorian calendar, over the entire range of PostgreSQL's types. Days count from 1970-01-01. */
#pragma once

#include "base/time/instant.h"

constexpr int64_t DAYS_IN_400_YEARS = 146'097;
constexpr int64_t POSTGRES_EPOCH_DAY = POSTGRES_EPOCH / DAY;
/* The ranges of PostgreSQL's types. The ends are exclusive. */
constexpr int64_t FIRST_DAY = -2'440'588;          /* 4714-11-24 BC */
constexpr int64_t TIMESTAMP_END_DAY = 106'762'940; /* 294277-01-01 */
constexpr int64_t DATE_END_DAY = 2'145'042'906;    /* 5874898-01-01 */

typedef struct {
    int64_t year; /* 0 is 1 BC */
    int64_t month, day;
} Date;

bool calendar_is_valid_date(Date date);
/* `date` must be valid. */
int64_t calendar_date_to_days(Date date);
Date calendar_days_to_date(int64_t days);

static inline bool calendar_is_in_date_range(int64_t days) {
    return days >= FIRST_DAY && days < DATE_END_DAY;
}

static inline bool calendar_is_in_timestamp_range(WideInstant time) {
    return time >= (WideInstant)FIRST_DAY * DAY && time < (WideInstant)TIMESTAMP_END_DAY * DAY;
}

/* These write PostgreSQL's ISO output, without a NUL, and return its length. A ShortString is large enough for it. */
size_t calendar_print_date(char *out, int64_t days);
size_t calendar_print_clock(char *out, uint64_t microseconds);
size_t calendar_print_timestamp(char *out, WideInstant local_time, const char *zone_suffix);
