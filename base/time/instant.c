#include "base/time/instant.h"

#include <time.h>

#include "base/time/calendar.h"
#include "base/time/date_parse.h"

static int64_t read_clock_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

Instant instant_now(void) {
    return read_clock_us(CLOCK_REALTIME);
}

int64_t monotonic_now(void) {
    return read_clock_us(CLOCK_MONOTONIC);
}

ShortString instant_format(Instant instant) {
    if (instant == INSTANT_NONE)
        return (ShortString){"none"};
    if (instant == INSTANT_INFINITY)
        return (ShortString){"infinity"};
    ShortString result = {};
    calendar_print_timestamp(result.text, instant, "+00");
    return result;
}

bool instant_parse(const char *text, size_t length, const ParseOptions *parse_options, Instant *instant, Error *error) {
    ParsedTimestamp timestamp;
    return timestamp_parse(scanner_from_bytes(text, length), parse_options, &timestamp, error) &&
           timestamp_to_instant(&timestamp, parse_options->zone, instant, error);
}
