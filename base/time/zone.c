#include "base/time/zone.h"

#include <assert.h>
#include <glob.h>
#include <stdckdint.h>
#include <strings.h>

#include "base/core/text.h"
#include "base/time/calendar.h"
#include "base/time/zone_file.h"

#define ZONEINFO_DIRECTORY "/usr/share/zoneinfo/"
/* Later times are mapped back into the table: by then every zone follows a yearly rule, which repeats every 400 years.
 */
constexpr int64_t TABLE_LAST_YEAR = 2500;
constexpr Instant TABLE_END = 193579 * DAY; /* 2500-01-01 */
constexpr int64_t CALENDAR_CYCLE_US = DAYS_IN_400_YEARS * DAY;
/* An upper bound on the size of a daylight saving shift. */
constexpr int64_t MAX_SHIFT_US = 3 * HOUR;

static bool report_unknown_zone(const char *name, const char **names, size_t count, Error *error) {
    const char *closest = strlen(name) > 3 ? text_find_closest_match(name, names, count) : nullptr;
    error_set(error, ERROR_CONFIG, "unknown time zone \"%s\"", text_truncate_for_message(name, strlen(name)).text);
    if (!count)
        return fail_with_hint(error, "Install the package tzdata.");
    if (closest)
        return fail_with_hint(error, "Did you mean %s?", closest);
    return fail_with_hint(error, "Use an IANA name, such as Europe/Berlin, America/New_York or UTC.");
}

/* Returns the path for `name`. In ZONEINFO_DIRECTORY, only zones and their directories start with a capital letter. */
static const char *find_zone_file(Arena *arena, const char *name, Error *error) {
    glob_t files = {};
    glob(ZONEINFO_DIRECTORY "[[:upper:]]*{,/*,/*/*}", GLOB_BRACE | GLOB_MARK, nullptr, &files);
    const char **names = nullptr, *zone_path = nullptr;
    size_t count = 0;
    Arena scratch = {};
    for (size_t i = 0; i < files.gl_pathc && !zone_path; i++) {
        const char *path = files.gl_pathv[i], *candidate = path + strlen(ZONEINFO_DIRECTORY);
        if (path[strlen(path) - 1] == '/')
            continue;
        arena_append(&scratch, names, count, candidate);
        if (strcasecmp(name, candidate) == 0)
            zone_path = arena_strdup(arena, path);
    }
    if (!zone_path)
        report_unknown_zone(name, names, count, error);
    arena_free(&scratch);
    globfree(&files);
    return zone_path;
}

bool zone_open(Arena *arena, const char *name, const Zone **zone, Error *error) {
    Zone *opened = arena_array(arena, Zone, 1);
    const char *path = find_zone_file(arena, name, error);
    if (!path || !zone_file_read(arena, path, TABLE_LAST_YEAR, opened, error))
        return false;
    opened->name = path + strlen(ZONEINFO_DIRECTORY);
    *zone = opened->count == 1 && opened->periods[0].offset == 0 ? nullptr : opened;
    return true;
}

const char *zone_name(const Zone *zone) {
    return zone ? zone->name : "UTC";
}

/* With `is_local`, a period starts at its first local time. A skipped local time therefore gets the offset from before
 * the transition, and a repeated one the offset from after it, as in PostgreSQL. */
static int64_t find_offset(const Zone *zone, WideInstant time, bool is_local) {
    if (!zone)
        return 0;
    if (time >= TABLE_END)
        time = TABLE_END - CALENDAR_CYCLE_US + (time - TABLE_END) % CALENDAR_CYCLE_US;
    assert(zone->count > 0);
    size_t low = 0, high = zone->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        const ZonePeriod *period = &zone->periods[middle];
        if (period->start + (is_local ? period->offset : 0) <= time)
            low = middle;
        else
            high = middle;
    }
    return zone->periods[low].offset;
}

int64_t zone_get_offset_at_instant(const Zone *zone, WideInstant instant) {
    return find_offset(zone, instant, false);
}

int64_t zone_get_offset_at_local_time(const Zone *zone, WideInstant local_time) {
    return find_offset(zone, local_time, true);
}

/* Saturates on overflow, and leaves INSTANT_NONE and INSTANT_INFINITY unchanged. */
static Instant add_offset(Instant time, int64_t offset) {
    Instant sum;
    if (time == INSTANT_NONE || time == INSTANT_INFINITY || ckd_add(&sum, time, offset))
        return time < 0 ? INSTANT_NONE : INSTANT_INFINITY;
    return sum;
}

Instant zone_to_local(const Zone *zone, Instant instant) {
    return add_offset(instant, find_offset(zone, instant, false));
}

Instant zone_from_local(const Zone *zone, Instant local_time) {
    return add_offset(local_time, -find_offset(zone, local_time, true));
}

bool zone_is_near_transition(const Zone *zone, Instant instant) {
    return find_offset(zone, (WideInstant)instant - MAX_SHIFT_US, false) !=
           find_offset(zone, (WideInstant)instant + MAX_SHIFT_US, false);
}

Instant zone_get_repeated_period_end(const Zone *zone, Instant instant) {
    int64_t offset = find_offset(zone, instant, false);
    int64_t shift = find_offset(zone, (WideInstant)instant - MAX_SHIFT_US, false) - offset;
    if (shift <= 0 || find_offset(zone, (WideInstant)instant - shift, false) == offset)
        return INSTANT_NONE;
    Instant before = instant - shift, transition = instant;
    while (transition - before > 1) {
        Instant middle = before + (transition - before) / 2;
        *(find_offset(zone, middle, false) == offset ? &transition : &before) = middle;
    }
    return transition + shift;
}
