#include "tests/unit/base/testing.h"

#include "base/value/numeric.h"
#include "base/value/value.h"

/* clang-format off */
#define T(kind) {TYPE_##kind, false, 0}
#define ARRAY(kind) {TYPE_##kind, true, 0}
#define WITH_MODIFIER(kind, modifier) {TYPE_##kind, false, modifier}
/* clang-format on */
#define NUMERIC(precision, scale) WITH_MODIFIER(NUMERIC, ((precision) << 16 | ((scale) & 0x7FF)) + 4)

static const Type TEXT = T(TEXT);
static const ParseOptions DEFAULT_OPTIONS = {};
static Arena arena;

/* `text` is parsed as `from` and converted to `to`. `expected` is the formatted result, or "!" followed by a substring
 * of the error message. */
typedef struct {
    Type from;
    const char *text;
    Type to;
    const char *expected;
} Conversion;

static Value parse_value(Type type, const char *text) {
    Value value;
    Error error;
    if (!value_convert(&arena, TEXT, value_from_cstring(text), type, &DEFAULT_OPTIONS, &value, &error))
        assert_string_equal(error.message, "");
    return value;
}

static const char *format_value(Type type, Value value) {
    Buffer out = {};
    value_format(&out, type, value);
    const char *text = arena_strndup(&arena, out.data, out.size);
    buffer_free(&out);
    return text;
}

static void assert_converts_to(const ParseOptions *parse_options, Type from, Value value, Type to,
                               const char *expected) {
    Error error;
    if (value_convert(&arena, from, value, to, parse_options, &value, &error)) {
        assert_string_equal(format_value(to, value), expected);
    } else {
        assert_contains(error.message, expected[0] == '!' ? expected + 1 : "no error");
        assert_int_equal(error.kind, ERROR_RECORD);
    }
}

static void assert_conversions(const ParseOptions *parse_options, const Conversion *cases, size_t count) {
    for (const Conversion *test = cases; test < cases + count; test++)
        assert_converts_to(parse_options, test->from, parse_value(test->from, test->text), test->to, test->expected);
}

static void text_is_parsed_in_common_formats(void **) {
    static const Conversion cases[] = {
        {T(TEXT), " Yes ", T(BOOL), "t"},
        {T(TEXT), "2", T(BOOL), "!not a valid boolean"},
        {T(TEXT), " +5.0 ", T(INT2), "5"},
        {T(TEXT), "1.5e3", T(INT4), "1500"},
        {T(TEXT), "5.5", T(INT4), "!fraction"},
        {T(TEXT), "32768", T(INT2), "!out of range"},
        {T(TEXT), "", T(INT4), "!not a number"},
        {T(TEXT), "-9223372036854775808", T(INT8), "-9223372036854775808"},
        {T(TEXT), "9223372036854775808", T(INT8), "!out of range"},
        {T(TEXT), "1,234,567", T(INT4), "1234567"},
        {T(TEXT), "-1,234.50", T(NUMERIC), "-1234.50"},
        {T(TEXT), "1 234", T(INT4), "1234"},
        {T(TEXT), "1,234", T(INT4), "!ambiguous"},
        {T(TEXT), "1,5", T(NUMERIC), "!decimal comma"},
        {T(TEXT), "1.234,5", T(NUMERIC), "!decimal comma"},
        {T(TEXT), "-0.00", T(NUMERIC), "0.00"},
        {T(TEXT), "-inf", T(NUMERIC), "-Infinity"},
        {T(TEXT), "1e131072", T(NUMERIC), "!exceeds"},
        {T(TEXT), "1e-16384", T(NUMERIC), "!exceeds"},
        {T(TEXT), "0.10000000000000001", T(FLOAT8), "0.1"},
        {T(TEXT), "1e23", T(FLOAT8), "9.999999999999999e+22"},
        {T(TEXT), "9007199254740993", T(FLOAT8), "!exceeds"},
        {T(TEXT), "1e39", T(FLOAT4), "!exceeds"},
        {T(TEXT), "4714-11-24 BC", T(DATE), "4714-11-24 BC"},
        {T(TEXT), "4714-11-23 BC", T(DATE), "!out of range"},
        {T(TEXT), "5874897-12-31", T(DATE), "5874897-12-31"},
        {T(TEXT), "5874898-01-01", T(DATE), "!out of range"},
        {T(TEXT), "294276-12-31 23:59:59", T(TIMESTAMP), "294276-12-31 23:59:59"},
        {T(TEXT), "294277-01-01", T(TIMESTAMP), "!out of range"},
        {T(TEXT), "1:30 pm", T(TIME), "13:30:00"},
        {T(TEXT), "13:30+01", T(TIME), "!not a valid time"},
        {T(TEXT), "24:00-05:30", T(TIMETZ), "24:00:00-05:30"},
        {T(TEXT), "P1Y2M-3DT4H5M6.78S", T(INTERVAL), "1 year 2 mons -3 days +04:05:06.78"},
        {T(TEXT), "0.1 days", T(INTERVAL), "!not a valid"},
        {T(TEXT), "{A0EEBC999C0B4EF8BB6D6BB9BD380A11}", T(UUID), "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
        {T(TEXT), "\\x00Ff", T(BYTEA), "\\x00ff"},
        {T(TEXT), "\\x0", T(BYTEA), "!not a valid"},
    };
    assert_conversions(&DEFAULT_OPTIONS, cases, COUNT_OF(cases));
    static const Conversion decimal_comma_cases[] = {{T(TEXT), "1.234,5", T(NUMERIC), "1234.5"},
                                                     {T(TEXT), "1.234", T(INT4), "!ambiguous"},
                                                     {T(TEXT), "1.5", T(FLOAT8), "!decimal point"},
                                                     {T(FLOAT8), "1.5", T(NUMERIC), "1.5"}};
    assert_conversions(&(ParseOptions){.decimal_comma = true}, decimal_comma_cases, COUNT_OF(decimal_comma_cases));
}

static void json_and_arrays_are_validated(void **) {
    static const Conversion cases[] = {
        {T(JSON), "{\"bb\":1e2,\"c\":1,\"c\":\"\\u00e9\"}", T(JSONB), "{\"c\": \"é\", \"bb\": 100}"},
        {T(JSON), "\"\\u0000\"", T(JSONB), "!\\u0000"},
        {T(JSON), "\"\\ud800\"", T(JSONB), "!surrogate"},
        {T(JSON), "1e999999", T(JSONB), "!exceeds"},
        {T(TEXT), "[1,]", T(JSON), "!at byte 4"},
        {T(TEXT), "01", T(JSON), "!invalid number syntax"},
        {T(TEXT), "1.", T(JSON), "!invalid number syntax"},
        {T(TEXT), "{} x", T(JSON), "!follows"},
        {T(TEXT), "", T(JSON), "!unexpected end"},
        {T(TEXT), "{ a b , \"\",null,\"NULL\",\\,}", ARRAY(TEXT), "{\"a b\",\"\",NULL,\"NULL\",\",\"}"},
        {ARRAY(INT8), "[0:1][1:1]={{1},{NULL}}", ARRAY(INT2), "[0:1][1:1]={{1},{NULL}}"},
        {ARRAY(INT8), "{1,70000}", ARRAY(INT2), "!element 2"},
        {T(TEXT), "{}", ARRAY(DATE), "{}"},
        {T(TEXT), "{{1},{2,3}}", ARRAY(INT4), "!not an array"},
        {T(TEXT), "{1,{2}}", ARRAY(INT4), "!not an array"},
        {T(TEXT), "{{{{{{{1}}}}}}}", ARRAY(INT4), "!not an array"},
        {ARRAY(INT4), "{1}", T(INT4), "!cannot convert"},
    };
    assert_conversions(&DEFAULT_OPTIONS, cases, COUNT_OF(cases));
    char deeply_nested[2000] = {};
    memset(deeply_nested, '[', sizeof deeply_nested - 1);
    assert_conversions(&DEFAULT_OPTIONS, &(Conversion){T(TEXT), deeply_nested, T(JSON), "!nesting exceeds"}, 1);
}

static void conversions_are_lossless_or_fail(void **) {
    static const Conversion cases[] = {
        {T(TEXT), "éé€", WITH_MODIFIER(TEXT, 7), "éé€"},
        {T(TEXT), "abc ", WITH_MODIFIER(TEXT, 7), "!varchar(3)"},
        {T(TEXT), "abc  ", WITH_MODIFIER(CHAR, 7), "abc"},
        {T(CHAR), "a  ", T(TEXT), "a"},
        {T(NUMERIC), "999.9900", NUMERIC(5, 2), "999.99"},
        {T(INT4), "1000", NUMERIC(5, 2), "!too large"},
        {T(NUMERIC), "0.001", NUMERIC(5, 2), "!decimal places"},
        {T(NUMERIC), "NaN", NUMERIC(5, 2), "NaN"},
        {T(NUMERIC), "inf", NUMERIC(5, 2), "!too large"},
        {T(INT4), "1200", NUMERIC(2, -2), "1200"},
        {T(INT4), "1210", NUMERIC(2, -2), "!decimal places"},
        {T(INT4), "0", NUMERIC(2, 2), "0.00"},
        {T(INT8), "-9223372036854775808", T(NUMERIC), "-9223372036854775808"},
        {T(NUMERIC), "7.00", T(INT2), "7"},
        {T(INT8), "2147483648", T(INT4), "!out of range"},
        {T(INT4), "16777217", T(FLOAT4), "!exceeds"},
        {T(FLOAT8), "0.1", T(FLOAT4), "0.1"},
        {T(FLOAT8), "0.123456789", T(FLOAT4), "!exceeds"},
        {T(FLOAT4), "0.1", T(FLOAT8), "0.10000000149011612"},
        {T(FLOAT8), "1.5", T(INT4), "!fraction"},
        {T(INT4), "1", T(BOOL), "t"},
        {T(INT4), "2", T(BOOL), "!out of range"},
        {T(BOOL), "t", T(INT2), "1"},
        {T(TIMESTAMP), "2020-01-02 00:00:00.5", WITH_MODIFIER(TIMESTAMP, 1), "!timestamp(0)"},
        {T(TIMESTAMP), "infinity", WITH_MODIFIER(TIMESTAMP, 1), "infinity"},
        {T(TIMESTAMP), "-infinity", T(DATE), "-infinity"},
        {T(TIMESTAMP), "1960-01-02 00:00:01", T(DATE), "!time of day"},
        {T(INT8), "1", T(DATE), "!unit"},
        {T(INTERVAL), "1 day 1 hour", WITH_MODIFIER(INTERVAL, 0x8FFFF), "!smaller units"},
        {T(VARBIT), "101", WITH_MODIFIER(VARBIT, 2), "!3 bits"},
        {ARRAY(INT4), "{1}", T(OPAQUE), "{1}"},
        {T(OPAQUE), "x", T(TEXT), "!cannot convert"},
    };
    assert_conversions(&DEFAULT_OPTIONS, cases, COUNT_OF(cases));
}

static void dates_use_the_zone_and_the_unit(void **) {
    static const Conversion cases[] = {
        {T(DATE), "2020-07-01", T(TIMESTAMPTZ), "2020-06-30 22:00:00+00"},
        {T(TIMESTAMPTZ), "2020-06-30 22:00Z", T(DATE), "2020-07-01"},
        {T(TEXT), "2020-01-01 10:00Z", T(TIMESTAMP), "2020-01-01 11:00:00"},
        {T(TEXT), "2020-01-01Z", T(DATE), "2020-01-01"},
        {T(INT8), "-1", T(TIMESTAMPTZ), "1969-12-31 23:59:59.999+00"},
        {T(NUMERIC), "1.5", T(TIMESTAMP), "1970-01-01 01:00:00.0015"},
    };
    ParseOptions parse_options = {.epoch_per_second = 1000};
    Error error;
    assert_true(zone_open(&arena, "Europe/Berlin", &parse_options.zone, &error));
    assert_conversions(&parse_options, cases, COUNT_OF(cases));
    Type date = T(DATE);
    Instant instant;
    assert_true(value_to_instant(date, parse_value(date, "1970-01-02"), &parse_options, &instant, &error) &&
                instant == 23 * HOUR);
    assert_false(value_to_instant(date, parse_value(date, "infinity"), &parse_options, &instant, &error));
}

/* The decoder passes MySQL's TIME, which spans ±838 hours, through as a time. */
static void time_range_is_checked_against_the_target_type(void **) {
    static const struct {
        int64_t microseconds;
        Type to;
        const char *expected;
    } cases[] = {
        {0, T(TIME), "00:00:00"},
        {DAY, T(TIME), "24:00:00"},
        {DAY + 1, T(TIME), "!outside the range of time"},
        {-1, T(TIME), "!outside the range of time"},
        {1, WITH_MODIFIER(TIME, 1), "!time(0)"},
        {838 * HOUR, T(INTERVAL), "838:00:00"},
        {-90 * MINUTE - 1, T(INTERVAL), "-01:30:00.000001"},
        {-30 * MINUTE, T(INTERVAL), "-00:30:00"},
        {-25 * HOUR, T(TEXT), "-25:00:00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_converts_to(&DEFAULT_OPTIONS, (Type)T(TIME), value_from_int8(&arena, cases[i].microseconds), cases[i].to,
                           cases[i].expected);
}

static void numbers_are_parsed_with_the_date_format(void **) {
    static const struct {
        ParseOptions options;
        Conversion conversion;
    } cases[] = {
        {{.date_format = "YYYYMMDD"}, {T(INT4), "20240105", T(DATE), "2024-01-05"}},
        {{.date_format = "YYYYMMDD"}, {T(NUMERIC), "20240105", T(TIMESTAMP), "2024-01-05 00:00:00"}},
        {{.date_format = "YYYYMMDD"}, {T(INT4), "20240230", T(DATE), "!does not exist"}},
        {{.date_format = "YYYYMMDD"}, {T(INT4), "0", T(DATE), "!does not match"}},
        {{.date_format = "YYYYMMDDHH24MISS"}, {T(INT8), "20240105130405", T(TIMESTAMP), "2024-01-05 13:04:05"}},
        /* The number has lost its leading zero. */
        {{.date_format = "DDMMYYYY"}, {T(INT4), "1122024", T(DATE), "2024-12-01"}},
        {{.date_format = "DDMMYYYY"}, {T(INT4), "11122024", T(DATE), "2024-12-11"}},
        /* A unit takes precedence. */
        {{.date_format = "YYYYMMDD", .epoch_per_second = 1},
         {T(INT4), "20240105", T(TIMESTAMP), "1970-08-23 06:15:05"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_conversions(&cases[i].options, &cases[i].conversion, 1);
    Type integer = T(INT4);
    Instant instant;
    Error error;
    assert_true(value_to_instant(integer, parse_value(integer, "19700102"), &cases[0].options, &instant, &error));
    assert_int_equal(instant, DAY);
}

static void absent_values_pass_and_invalid_ones_fail(void **) {
    Type number = T(INT4);
    Value value;
    Error error;
    assert_true(value_convert(&arena, TEXT, UNCHANGED_VALUE, number, &DEFAULT_OPTIONS, &value, &error));
    assert_true(value_equal(number, value, UNCHANGED_VALUE) && !value_equal(number, value, NULL_VALUE));
    assert_false(value_equal(TEXT, NULL_VALUE, value_from_cstring("")));
    assert_false(value_convert(&arena, TEXT, (Value){(const uint8_t *)"why", SIZE_INVALID}, TEXT, &DEFAULT_OPTIONS,
                               &value, &error));
    assert_string_equal(error.message, "why");
}

static void values_are_compared_semantically(void **) {
    static const struct {
        Type type;
        const char *text, *equal, *different;
    } cases[] = {
        {T(NUMERIC), "1.230", "1.23", "-1.23"},
        {T(NUMERIC), "0", "-0.00", "NaN"},
        {T(NUMERIC), "1", "1.0", "10000"},
        {T(FLOAT8), "0", "-0", "5e-324"},
        {T(FLOAT4), "NaN", "nan", "inf"},
        {T(CHAR), "a", "a  ", " a"},
        {T(JSON), "{\"a\":1.0,\"b\":\"/\"}", "{ \"b\":\"\\/\", \"a\":0, \"\\u0061\":10e-1}", "{\"a\":1,\"b\":\"\"}"},
        {T(JSONB), "[12345678901234567890]", "[1.234567890123456789e19]", "[12345678901234567891]"},
        {ARRAY(NUMERIC), "{1.0,NULL}", "{1,NULL}", "{{1,NULL}}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases) * 2; i++) {
        Type type = cases[i / 2].type;
        Value first = parse_value(type, cases[i / 2].text),
              second = parse_value(type, i % 2 ? cases[i / 2].equal : cases[i / 2].different);
        Buffer first_form = {}, second_form = {};
        value_canonicalize(&first_form, type, first);
        value_canonicalize(&second_form, type, second);
        assert_int_equal(value_equal(type, first, second), i % 2);
        assert_int_equal(first_form.size == second_form.size &&
                             memcmp(first_form.data, second_form.data, first_form.size) == 0,
                         i % 2);
        buffer_free(&first_form);
        buffer_free(&second_form);
    }
}

static void decimals_of_any_width_are_exact(void **) {
    Type numeric = T(NUMERIC);
    uint8_t bytes[17] = {0x80};
    Value value;
    Error error;
    assert_true(value_from_decimal(&arena, (Bytes){bytes, 17}, 2, &value, &error));
    assert_string_equal(format_value(numeric, value), "-435561429658801233233119497512663310663.68");
    assert_true(value_from_decimal(&arena, (Bytes){bytes, 14}, 1, &value, &error));
    assert_string_equal(format_value(numeric, value), "-259614842926741381426524816461004.8");
    assert_false(value_from_decimal(&arena, (Bytes){bytes, 1}, INT32_MIN, &value, &error));
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        int64_t number = (int64_t)generate_random(&seed) >> i % 64;
        int32_t scale = i % 41 - 10;
        store_int64(bytes, number);
        assert_true(value_from_decimal(&arena, (Bytes){bytes, 8}, scale, &value, &error));
        Value expected = parse_value(numeric, arena_printf(&arena, "%llde%d", (long long)number, -scale));
        assert_int_equal(value.size, expected.size);
        assert_memory_equal(value.data, expected.data, (size_t)value.size);
    }
}

static void random_values_round_trip_through_text(void **) {
    static const struct {
        Type type;
        int32_t size;
        int64_t range; /* the exclusive bound of the first eight bytes; 0 if every value is valid */
    } cases[] = {{T(INT2), 2, 0},
                 {T(INT8), 8, 0},
                 {T(FLOAT4), 4, 0},
                 {T(FLOAT8), 8, 0},
                 {T(UUID), 16, 0},
                 {T(BYTEA), 5, 0},
                 {T(INTERVAL), 16, 0},
                 {T(TIME), 8, DAY},
                 {T(TIMESTAMPTZ), 8, INT64_MAX / 2},
                 {T(DATE), 4, INT64_MAX / 2}};
    uint64_t seed = 2;
    for (size_t i = 0; i < 2000 * COUNT_OF(cases); i++) {
        size_t case_index = i % COUNT_OF(cases);
        uint8_t bytes[16];
        uint64_t first = generate_random(&seed);
        store_int64(bytes, (int64_t)(cases[case_index].range ? first % (uint64_t)cases[case_index].range : first));
        store_int64(bytes + 8, (int64_t)generate_random(&seed));
        Type type = cases[case_index].type;
        Value value = {bytes, cases[case_index].size};
        assert_true(value_equal(type, value, parse_value(type, format_value(type, value))));
    }
}

static void types_widen_without_loss(void **) {
    static const Type cases[][3] = {{T(INT8), T(INT2), T(INT8)},
                                    {T(INT4), T(FLOAT4), T(FLOAT8)},
                                    {T(INT8), T(FLOAT8), T(NUMERIC)},
                                    {NUMERIC(5, 2), T(INT4), NUMERIC(12, 2)},
                                    {NUMERIC(5, 4), NUMERIC(6, 1), NUMERIC(9, 4)},
                                    {NUMERIC(5, 2), T(NUMERIC), T(NUMERIC)},
                                    {WITH_MODIFIER(TEXT, 9), T(TEXT), T(TEXT)},
                                    {T(DATE), T(TIMESTAMP), T(TIMESTAMP)}};
    Type type;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(type_find_common_supertype(cases[i][0], cases[i][1], &type));
        assert_true(type_has_same_format(type, cases[i][2]) && type.modifier == cases[i][2].modifier);
    }
    assert_false(type_find_common_supertype(TEXT, (Type)T(INT4), &type));
    assert_false(type_find_common_supertype((Type)T(TIMESTAMP), (Type)T(TIMESTAMPTZ), &type));
    assert_int_equal(type_from_postgres(1114, 0).modifier, 1);
    assert_string_equal(type_get_name(type_from_postgres(1016, -1)), "bigint[]");
    assert_int_equal(type_from_postgres(1015, -1).kind, TYPE_OPAQUE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_parsed_in_common_formats),
        cmocka_unit_test(json_and_arrays_are_validated),
        cmocka_unit_test(conversions_are_lossless_or_fail),
        cmocka_unit_test(dates_use_the_zone_and_the_unit),
        cmocka_unit_test(time_range_is_checked_against_the_target_type),
        cmocka_unit_test(numbers_are_parsed_with_the_date_format),
        cmocka_unit_test(absent_values_pass_and_invalid_ones_fail),
        cmocka_unit_test(values_are_compared_semantically),
        cmocka_unit_test(decimals_of_any_width_are_exact),
        cmocka_unit_test(random_values_round_trip_through_text),
        cmocka_unit_test(types_widen_without_loss),
    };
    int failure_count = cmocka_run_group_tests(tests, nullptr, nullptr);
    arena_free(&arena);
    return failure_count;
}
