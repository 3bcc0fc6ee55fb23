/* Points in time and durations, both counted in microseconds. */
#pragma once

#include <stdckdint.h>

#include "base/core/buffer.h"
#include "base/time/parse_options.h"

/* Microseconds since 1970-01-01 00:00 UTC. A variable named `local_time` counts from that time on a local clock. */
typedef int64_t Instant;
/* An Instant with a larger range, which covers the last years of PostgreSQL's timestamp and date types. */
typedef __int128 WideInstant;

constexpr Instant INSTANT_NONE = INT64_MIN;             /* unknown; sorts before every instant */
constexpr Instant INSTANT_INFINITY = INT64_MAX;         /* sorts after every instant */
constexpr Instant POSTGRES_EPOCH = 946'684'800'000'000; /* 2000-01-01 */

/* Units of duration, in microseconds. */
constexpr int64_t MILLISECOND = 1000;
constexpr int64_t SECOND = 1000 * MILLISECOND;
constexpr int64_t MINUTE = 60 * SECOND;
constexpr int64_t HOUR = 60 * MINUTE;
constexpr int64_t DAY = 24 * HOUR;

Instant instant_now(void);
/* Returns microseconds on the monotonic clock, for measuring durations. */
int64_t monotonic_now(void);

/* Rounds towards negative infinity, to a multiple of `unit`. Returns `instant` if there is no such multiple. */
static inline Instant instant_floor(Instant instant, int64_t unit) {
    int64_t remainder = instant % unit;
    Instant result;
    return ckd_sub(&result, instant, remainder < 0 ? remainder + unit : remainder) ? instant : result;
}

/* A NUL-terminated string that a function can return by value. */
typedef struct {
    char text[48];
} ShortString;

/* Formats as PostgreSQL does in UTC, such as "2020-01-31 10:00:00.5+00". INSTANT_NONE is "none", and INSTANT_INFINITY
 * is "infinity". */
ShortString instant_format(Instant instant);
/* Parses the formats that date_parse.h describes. Fails with ERROR_RECORD. */
[[nodiscard]] bool instant_parse(const char *text, size_t length, const ParseOptions *parse_options, Instant *instant,
                                 Error *error);
