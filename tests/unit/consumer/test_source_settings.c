/* ODBC connection strings, and the dates in the paths of files. */
#include "base/time/path_date.h"
#include "consumer/config/odbc_string.h"
#include "tests/unit/base/testing.h"

static void parses_odbc_attributes_and_finds_secrets(void **) {
    Arena arena = {};
    OdbcAttributes attributes;
    Error error;
    assert_true(odbc_string_parse(&arena, " Driver = {A B} ;; pwd={x;}}=y}; UID = me ;", &attributes, &error));
    assert_string_equal(odbc_string_find(&attributes, "DRIVER"), "A B");
    assert_string_equal(odbc_string_find(&attributes, "uid"), "me");
    assert_int_equal(attributes.secret_count, 2);
    assert_string_equal(attributes.secrets[0], "x;}=y");
    assert_string_equal(attributes.secrets[1], "{x;}}=y}");
    static const char *const INVALID_STRINGS[] = {"", "erp", "UID=me", "DSN=a;PWD={secret", "DSN=a;PWD={secret}x"};
    for (size_t i = 0; i < COUNT_OF(INVALID_STRINGS); i++) {
        assert_false(odbc_string_parse(&arena, INVALID_STRINGS[i], &attributes, &error));
        assert_null(strstr(error.message, "secret"));
    }
    arena_free(&arena);
}

static void finds_the_date_in_a_path(void **) {
    static const struct {
        const char *format, *path, *expected;
    } CASES[] = {
        {"YYYYMMDD", "20230101/a2_20240105.csv.bz2", "2024-01-05 00:00:00+00"},
        {"YYYYMMDD", "20230101/20240105/part_12345678", "2024-01-05 00:00:00+00"},
        {"YYYYMMDD", "20240105_20240105", "2024-01-05 00:00:00+00"},
        {"YYYY/MM/DD", "in/2024/1/15/a.csv", "2024-01-15 00:00:00+00"},
        {"YYYYMMDD_HH24MISS", "a20240105_183001.txt", "2024-01-05 18:30:01+00"},
        {"DDMONYYYY", "a_05jan2024.txt", "2024-01-05 00:00:00+00"},
        {"\"to_\"YYYYMMDD", "from_20240101_to_20240105", "2024-01-05 00:00:00+00"},
        {"YYYYMMDD", "from_20240101_to_20240105", "two dates"},
        {"YYYYMMDD", "a_202401051830", "no date"},
        {"YYYYMMDD", "a_20240230", "no date"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        ParsedTimestamp date;
        Error error;
        if (path_date_find(CASES[i].path, CASES[i].format, &date, &error))
            assert_string_equal(instant_format((Instant)date.local_time).text, CASES[i].expected);
        else
            assert_contains(error.message, CASES[i].expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(parses_odbc_attributes_and_finds_secrets),
                                       cmocka_unit_test(finds_the_date_in_a_path)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
