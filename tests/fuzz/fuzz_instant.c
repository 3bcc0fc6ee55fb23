/* The input is a date, optionally followed by a NUL and a date format. An accepted date must round-trip through text.
 */
#include <stdlib.h>

#include "base/time/date_parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const int64_t TICKS_PER_SECOND[] = {0, 0, 1, 1000000000};
    static Arena zone_arena;
    static const Zone *zone;
    Error error;
    if (!zone && !zone_open(&zone_arena, "America/New_York", &zone, &error))
        abort();
    Arena arena = {};
    const char *copy = arena_strndup(&arena, data, size);
    size_t length = strlen(copy);
    ParseOptions parse_options = {.zone = zone,
                                  .epoch_per_second = TICKS_PER_SECOND[size % COUNT_OF(TICKS_PER_SECOND)]};
    if (length < size && date_format_check(copy + length + 1, &error))
        parse_options.date_format = copy + length + 1;
    Instant instant, reparsed;
    if (instant_parse((const char *)data, length, &parse_options, &instant, &error)) {
        ShortString formatted = instant_format(instant);
        if (!instant_parse(formatted.text, strlen(formatted.text), &(ParseOptions){}, &reparsed, &error) ||
            reparsed != instant)
            abort();
    }
    arena_free(&arena);
    return 0;
}
