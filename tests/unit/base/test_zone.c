#include "tests/unit/base/testing.h"

#include <glob.h>
#include <stdlib.h>
#include <time.h>

#include "base/time/zone.h"

static void recent_rule_changes_are_applied(void **) {
    const Instant july_2024 = 1719835200 * SECOND, july_2025 = july_2024 + 365 * DAY;
    const struct {
        const char *name;
        Instant instant;
        int64_t offset_hours;
    } cases[] = {{"America/Mexico_City", july_2024, -6},
                 {"Africa/Cairo", july_2024, 3},
                 {"Asia/Almaty", july_2024, 5},
                 {"America/Asuncion", july_2025, -3}};
    Arena arena = {};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Zone *zone;
        Error error;
        assert_true(zone_open(&arena, cases[i].name, &zone, &error));
        assert_int_equal(zone_to_local(zone, cases[i].instant) - cases[i].instant, cases[i].offset_hours * HOUR);
    }
    arena_free(&arena);
}

static void assert_matches_libc(const char *name, const Zone *zone, time_t second) {
    struct tm local;
    localtime_r(&second, &local);
    Instant local_time = zone_to_local(zone, second * SECOND), expected = (second + local.tm_gmtoff) * SECOND;
    if (local_time != expected)
        print_error("%s differs at %s\n", name, instant_format(second * SECOND).text);
    assert_int_equal(local_time, expected);
}

/* Bisects to the exact second of a transition, where a rule that is off by an hour would be visible. */
static void assert_transition_matches_libc(const char *name, const Zone *zone, time_t low, time_t high) {
    int64_t offset = zone_to_local(zone, low * SECOND) - low * SECOND;
    while (high - low > 1) {
        time_t middle = low + (high - low) / 2;
        *(zone_to_local(zone, middle * SECOND) - middle * SECOND == offset ? &low : &high) = middle;
    }
    assert_matches_libc(name, zone, low);
    assert_matches_libc(name, zone, high);
}

static void every_zone_matches_libc(void **) {
    const time_t year_seconds = 31556952, step_seconds = year_seconds * 7 / 10;
    glob_t files;
    assert_int_equal(glob("/usr/share/zoneinfo/{Africa,America,Asia,Australia,Europe,Pacific}/*",
                          GLOB_BRACE | GLOB_MARK, nullptr, &files),
                     0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *name = files.gl_pathv[i] + strlen("/usr/share/zoneinfo/");
        if (name[strlen(name) - 1] == '/')
            continue;
        Arena arena = {};
        const Zone *zone;
        Error error;
        assert_true(zone_open(&arena, name, &zone, &error));
        setenv("TZ", name, 1);
        tzset();
        for (time_t second = -120 * year_seconds; second < 1000 * year_seconds;
             second += second < 130 * year_seconds ? step_seconds : 31 * step_seconds)
            assert_transition_matches_libc(name, zone, second, second + year_seconds / 2);
        arena_free(&arena);
    }
    globfree(&files);
}

static void names_that_are_not_zones_are_rejected(void **) {
    const char *names[] = {"", "Europe", "Europe/", "localtime", "right/UTC", "zone.tab", "Europe/../UTC", "Europe/*"};
    Arena arena = {};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const Zone *zone;
        Error error;
        assert_false(zone_open(&arena, names[i], &zone, &error));
        assert_contains(error.message, "unknown time zone");
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recent_rule_changes_are_applied),
        cmocka_unit_test(every_zone_matches_libc),
        cmocka_unit_test(names_that_are_not_zones_are_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
