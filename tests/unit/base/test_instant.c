#include "tests/unit/base/testing.h"

#include <time.h>

#include "base/time/date_parse.h"

/* `expected` is the instant in UTC, or "!" followed by a substring of the error message. */
static void assert_parses_as(const ParseOptions *parse_options, const char *text, const char *expected) {
    Instant instant;
    Error error;
    if (instant_parse(text, strlen(text), parse_options, &instant, &error))
        assert_string_equal(instant_format(instant).text, expected);
    else
        assert_contains(error.message, expected + 1);
}

#define MIDNIGHT "2020-01-02 00:00:00+00"
#define AFTERNOON "2020-01-02 15:04:05+00"

static void unambiguous_formats_are_parsed(void **) {
    static const char *const days[] = {
        "2020-01-02", " 2020/1/2 ",      "20200102", "2020-01-02Z",         "2 Jan 2020",          "02-JAN-2020",
        "02JAN2020",  "January 2, 2020", "2.1.2020", "2020-01-02 12:00 AM", "2020-01-01T24:00:00", "2020-Jan-02"};
    static const char *const times[] = {"2020-01-02T15:04:05Z",           "2020-01-02 16:34:05+01:30",
                                        "20200102T100405-0500",           "20200102150405",
                                        "2020-01-02:15:04:05.000000",     "Jan 2, 2020, 3:04:05 pm",
                                        "Thu, 02 Jan 2020 15:04:05 GMT",  "02.01.2020 15:04:05",
                                        "2020-01-02 15:04:05,0000009 +00"};
    for (size_t i = 0; i < COUNT_OF(days); i++)
        assert_parses_as(&(ParseOptions){}, days[i], MIDNIGHT);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        assert_parses_as(&(ParseOptions){}, times[i], AFTERNOON);
}

static void ambiguous_and_invalid_dates_are_rejected(void **) {
    static const char *const cases[][2] = {{"03/04/2020", "!day or the month first"},
                                           {"31/01/2020", "!day or the month first"},
                                           {"31-01-2020", "!day or the month first"},
                                           {"02-JAN-20", "!two digits"},
                                           {"31.01.20", "!two digits"},
                                           {"2021-02-29", "!does not exist"},
                                           {"0000-01-01", "!does not exist"},
                                           {"2020-01-02 13:00 PM", "!does not exist"},
                                           {"1577977445", "!not a date"},
                                           {"", "!not a date"},
                                           {"2020-01-02T", "!not a date"},
                                           {"2020-01-02 10:00 EST", "!not a date"},
                                           {"2020-01-02 10:00 GMT+2", "!not a date"},
                                           {"999999-01-01", "!outside the supported years"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_parses_as(&(ParseOptions){}, cases[i][0], cases[i][1]);
}

static void date_format_controls_parsing(void **) {
    static const char *const cases[][3] = {
        {"MM/DD/YYYY HH24:MI:SS", "01/02/2020 15:04:05", AFTERNOON},
        {"MM/DD/YYYY HH24:MI:SS.US", "1/2/2020", MIDNIGHT},
        {"MM/DD/YYYY HH24:MI:SS.NS", "1/2/2020  15:04:05", AFTERNOON},
        {"dd/mm/yyyy hh12:mi:ss am", "2/1/2020 3:04:05PM", AFTERNOON},
        {"DD-MON-RR HH.MI.SS.FF6 PM TZH:TZM", "02-jan-20 04.04.05.000 PM +01:00", AFTERNOON},
        {"DD-MON-RR", "02-JAN-50", "1950-01-02 00:00:00+00"},
        {"Month DD, YY", "January 2, 69", "2069-01-02 00:00:00+00"},
        {"YYYYMMDDHH24MISSMS", "20200102150405500", "2020-01-02 15:04:05.5+00"},
        {"YYYY-MM-DD\"T\"HH24:MI:SSOF", "2020-01-02T14:04:05-01", AFTERNOON},
        {"MM/DD/YYYY", "2020-01-02", MIDNIGHT},
        {"MM.DD.YYYY", "31.01.2020", "!does not exist"},
        {"MM.DD.YYYY", "01.02.2020 10:00", "!does not match"},
        {"MM/DD/YYYY", "01/02/20", "!does not match"},
        {"MM/DD/YYYY", "01/02/2020 15:04", "!does not match"},
        {"YYYYMMDD", "2020112", "!does not match"},
        {"MM/DD/YYYY HH:MI AM", "01/02/2020 03:04", "!does not match"}};
    Error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(date_format_check(cases[i][0], &error));
        assert_parses_as(&(ParseOptions){.date_format = cases[i][0]}, cases[i][1], cases[i][2]);
    }
    static const char *const invalid_formats[] = {
        "", "%Y-%m-%d", "YYYY-MM", "YYYY-MM-DD HH24:MM", "YYYY-MM-DD HH:MI", "YYYY-MM-DD\""};
    for (size_t i = 0; i < COUNT_OF(invalid_formats); i++)
        assert_true(!date_format_check(invalid_formats[i], &error) && error.kind == ERROR_CONFIG);
}

static void epoch_numbers_round_down(void **) {
    assert_parses_as(&(ParseOptions){.epoch_per_second = 1}, "1577977445.25", "2020-01-02 15:04:05.25+00");
    assert_parses_as(&(ParseOptions){.epoch_per_second = 1000}, "1577977445000", AFTERNOON);
    assert_parses_as(&(ParseOptions){.epoch_per_second = 1000000000}, "-1", "1969-12-31 23:59:59.999999+00");
    assert_parses_as(&(ParseOptions){.epoch_per_second = 1}, "1577977445000000", "!outside the supported years");
}

static void local_times_resolve_as_in_postgres(void **) {
    Arena arena = {};
    ParseOptions parse_options = {};
    Error error;
    assert_true(zone_open(&arena, "america/new_york", &parse_options.zone, &error));
    assert_parses_as(&parse_options, "2018-03-11 02:30", "2018-03-11 07:30:00+00");
    assert_parses_as(&parse_options, "2018-11-04 01:30", "2018-11-04 06:30:00+00");
    assert_parses_as(&parse_options, "1800-01-01", "1800-01-01 04:56:02+00");
    assert_parses_as(&parse_options, "9999-07-01", "9999-07-01 04:00:00+00");
    assert_parses_as(&parse_options, "9999-12-31", "9999-12-31 05:00:00+00");
    assert_true(zone_to_local(parse_options.zone, 0) == -5 * HOUR &&
                zone_from_local(parse_options.zone, 0) == 5 * HOUR);
    assert_true(zone_to_local(parse_options.zone, INSTANT_INFINITY) == INSTANT_INFINITY);
    assert_true(zone_from_local(parse_options.zone, INSTANT_NONE) == INSTANT_NONE);
    assert_true(zone_open(&arena, "Etc/utc", &parse_options.zone, &error));
    assert_null(parse_options.zone);
    assert_true(!zone_open(&arena, "BST", &parse_options.zone, &error) && error.kind == ERROR_CONFIG);
    assert_false(zone_open(&arena, "Europe/Berlni", &parse_options.zone, &error));
    assert_contains(error.hint, "Did you mean Europe/Berlin?");
    arena_free(&arena);
}

static void calendar_matches_libc(void **) {
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        time_t seconds = (time_t)(generate_random(&seed) % 200000000000) - 30000000000;
        struct tm parts;
        char expected[32];
        strftime(expected, sizeof expected, "%Y-%m-%d %H:%M:%S+00", gmtime_r(&seconds, &parts));
        assert_string_equal(instant_format(seconds * SECOND).text, expected);
        assert_parses_as(&(ParseOptions){}, expected, expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unambiguous_formats_are_parsed),
        cmocka_unit_test(ambiguous_and_invalid_dates_are_rejected),
        cmocka_unit_test(date_format_controls_parsing),
        cmocka_unit_test(epoch_numbers_round_down),
        cmocka_unit_test(local_times_resolve_as_in_postgres),
        cmocka_unit_test(calendar_matches_libc),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
