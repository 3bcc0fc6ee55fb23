#include <stdlib.h>
#include <sys/stat.h>

#include "base/core/log.h"
#include "tests/unit/consumer/config_support.h"

#define CONNECTIONS "postgres: dbname=dw\nkafka: {bootstrap.servers: k}\n"
#define FILE_DIMENSION "dimensions: {table: t, file: f, key: id}\n"
/* In these two, `keys` is on line 4. */
#define TOPIC(keys) CONNECTIONS "dimensions: [{table: t, topic: t,\n  " keys "}]\n"
#define QUERY(keys) CONNECTIONS "dimensions: [{table: t, key: id,\n  " keys "}]\n"

static void applies_defaults(void **) {
    Config *config = load_valid_config(TOPIC(""), nullptr);
    assert_int_equal(config->batch.max_events, 25000);
    assert_int_equal(config->batch.max_bytes, 32 << 20);
    assert_int_equal(config->batch.max_wait_us, 20 * MILLISECOND);
    assert_in_range(config->writer_count, 2, 4);
    assert_int_equal(config->http_port, 0);
    assert_string_equal(config->kafka_properties[1].value, "tidemark");
    const DimensionConfig *dimension = config->dimensions;
    assert_true(dimension->spec.is_from_topic && !dimension->spec.is_from_log);
    assert_int_equal(dimension->spec.other_columns, POLICY_TRACK);
    assert_int_equal(dimension->decoding.key.framing, FRAMING_AS_VALUE);
    assert_int_equal(dimension->lookback_us, 0);
    assert_int_equal(dimension->stop_after_rejects, 100);
    assert_string_equal(dimension->variables[0].name, "SET_MAX_DATE");
    assert_true(dimension->variables[0].override == INSTANT_NONE && dimension->spec.cutover == INSTANT_NONE);
    const HistorySpec *history = &dimension->spec.history;
    assert_string_equal(history->names[ROLE_CURRENT], "is_current");
    assert_string_equal(history->current_values[true], "true");
    assert_null(history->names[ROLE_DELETED]);
    assert_true(history->open_end == INSTANT_NONE);
    config_free(config);
}

static void accepts_syntax_variants(void **) {
    Config *config = load_valid_config("\xEF\xBB\xBF---\r\n" CONNECTIONS "memory: 1.5 GB\r\nhttp: '[::1]:9464'\r\n"
                                       "registry: http://r:8081\r\nbatch: {max_events: 1_000}\r\n"
                                       "x-defaults: &defaults {key: ID, type: 1, bad_text: Mend}\r\n"
                                       "dimensions:\r\n"
                                       "- <<: *defaults\r\n"
                                       "  table: 'DW.\"My.\"\"T\"'\r\n"
                                       "  topic: a\r\n"
                                       "  type: 2\r\n"
                                       "  schema: {7: a.avsc}\r\n"
                                       "  timezone: europe/berlin\r\n"
                                       "  cutover: 1970-01-02\r\n"
                                       "  updated_at: {field: meta.at, unit: milliseconds}\r\n"
                                       "  deleted_when: {field: op, in: D}\r\n"
                                       "  columns: {A.b: {previous: 2}, c: {type: 'numeric(9, 2)[]', name: Big}}\r\n"
                                       "  history: {open_end: 1970-01-03, current_values: [Y, N], version: none}\r\n",
                                       nullptr);
    assert_int_equal(config->memory_bytes, 3 << 29);
    assert_int_equal(config->batch.max_events, 1000);
    assert_string_equal(config->http_host, "::1");
    assert_string_equal(config->registry.url, "http://r:8081");
    const DimensionConfig *dimension = config->dimensions;
    const TableSpec *spec = &dimension->spec;
    assert_string_equal(spec->schema, "dw");
    assert_string_equal(spec->table, "My.\"T");
    assert_true(spec->scd_type == 2 && dimension->decoding.replaces_invalid_text);
    assert_int_equal(dimension->decoding.value.schemas[0].id, 7);
    assert_int_equal(spec->cutover, DAY - HOUR);
    assert_int_equal(spec->history.open_end, 2 * DAY);
    assert_ptr_equal(spec->history.zone, spec->parse_options.zone);
    assert_int_equal(spec->parse_options.epoch_per_second, 1000);
    assert_string_equal(spec->history.current_values[false], "N");
    assert_null(spec->history.names[ROLE_VERSION]);
    assert_int_equal(spec->columns[0].policy, POLICY_PREVIOUS);
    assert_string_equal(spec->columns[0].previous_names[1], "prev_a_b_2");
    assert_int_equal(spec->columns[1].policy, POLICY_UNSET);
    assert_string_equal(spec->columns[1].name, "big");
    assert_int_equal(dimension->decoding.path_count, 2);
    assert_string_equal(spec->unstored_fields[0], "op");
    assert_string_equal(dimension->csv.expected[1], "meta.at");
    config_free(config);
}

static void explicit_keys_override_presets(void **) {
    Config *config = load_valid_config(
        CONNECTIONS "dimensions:\n"
                    "- {table: a, topic: t, preset: powercenter-flag, history: {key_multiplier: 50}}\n"
                    "- {table: b, topic: t, preset: powercenter-type3}\n"
                    "- {table: c, topic: t, preset: dbt}\n"
                    "- {table: d, topic: t, preset: dbt, history: {hard_deletes: new_record},\n"
                    "   dbt_valid_to_current: infinity}\n"
                    "- {table: e, topic: t, preset: IICS, history: {checksum: false}}\n"
                    "- {table: f, topic: t, preset: powercenter-version}\n"
                    "- {table: g, topic: t, preset: powercenter-dates}\n"
                    "- {table: h, topic: t, preset: powercenter-type1}\n",
        nullptr);
    const DimensionConfig *dimensions = config->dimensions;
    assert_int_equal(dimensions[0].spec.history.key_multiplier, 50);
    assert_string_equal(dimensions[0].spec.history.current_values[true], "1");
    assert_null(dimensions[0].spec.history.names[ROLE_VERSION]);
    assert_int_equal(dimensions[1].spec.other_columns, POLICY_PREVIOUS);
    assert_string_equal(dimensions[1].spec.history.previous_prefix, "pm_prev_");
    assert_int_equal(dimensions[2].spec.delete_strategy, DELETES_IGNORE);
    assert_null(dimensions[2].spec.history.names[ROLE_SURROGATE_KEY]);
    assert_int_equal(dimensions[3].spec.delete_strategy, DELETES_APPLY);
    assert_string_equal(dimensions[3].spec.history.deleted_values[true], "True");
    assert_true(dimensions[3].spec.history.open_end == INSTANT_INFINITY);
    assert_string_equal(instant_format(dimensions[4].spec.history.first_start).text, "1900-01-01 00:00:00+00");
    assert_null(dimensions[4].spec.history.names[ROLE_CHECKSUM]);
    assert_int_equal(dimensions[5].spec.history.first_version, 0);
    assert_int_equal(dimensions[6].spec.history.date_type, TYPE_TIMESTAMP);
    assert_int_equal(dimensions[7].spec.scd_type, 1);
    Error error;
    assert_ptr_equal(config_find_dimension(config, "C", &error), &dimensions[2]);
    assert_null(config_find_dimension(config, nullptr, &error));
    assert_contains(error.hint, "a, b, c");
    config_free(config);
}

static void reports_all_diagnostics_in_line_order(void **) {
    Buffer output = load_invalid_config("dimensions:\n- table: t\n  topic: t\n  updatedat: x\n  columns: {a: trak}\n"
                                        "kafka: {bootstrap.servers: k, sesion.timeout.ms: 1}\nwriters: 65\n",
                                        nullptr);
    assert_string_equal(buffer_get_cstring(&output),
                        "c.yaml:1: the config needs the key \"postgres\"\n"
                        "c.yaml:4: unknown key \"updatedat\" in a dimension\n"
                        "hint: Did you mean \"updated_at\"?\n"
                        "c.yaml:5: policy cannot be \"trak\"\n"
                        "hint: Did you mean \"track\"?\n"
                        "c.yaml:6: kafka: librdkafka has no property \"sesion.timeout.ms\"\n"
                        "hint: Did you mean \"session.timeout.ms\"?\n"
                        "c.yaml:7: writers must be an integer from 1 to 64, not \"65\"\n");
    buffer_free(&output);
}

static const char *const INVALID_CONFIGS[][2] = {
    {"", "c.yaml:1: the config is empty"},
    {"a: [\n", "c.yaml:2: not valid YAML"},
    {CONNECTIONS FILE_DIMENSION "---\na: b\n", ":5: a second YAML document"},
    {CONNECTIONS FILE_DIMENSION "postgres: x\n", ":4: duplicate key \"postgres\"; it is first defined on line 1"},
    {CONNECTIONS FILE_DIMENSION "memory: 1MB\n", "memory must be from 64MB"},
    {CONNECTIONS FILE_DIMENSION "batch: {max_wait: 20}\n", "with a unit"},
    {CONNECTIONS FILE_DIMENSION "http: 70000\n", "PORT or HOST:PORT"},
    {CONNECTIONS FILE_DIMENSION "registry: r:8081\n", "not an http"},
    {CONNECTIONS FILE_DIMENSION "registry: {url: 'http://r', headers: \"a: b\\nc: d\"}\n", "on one line"},
    {CONNECTIONS FILE_DIMENSION "x-a: &a [*a]\n", "does not refer to a complete anchor"},
    {CONNECTIONS FILE_DIMENSION "x-a: [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[\n", "levels of nesting"},
    {CONNECTIONS "dimensions: [{table: t, topic: a},\n {table: PUBLIC.T, topic: b}]",
     ":4: the table PUBLIC.T is already used"},
    {CONNECTIONS "dimensions: {table: a.b.c, topic: a}", "invalid table name"},
    {CONNECTIONS "dimensions: {topic: a, table: a234567890123456789012345678901234567890123456789012345678901234}",
     "63 bytes"},
    {CONNECTIONS "dimensions: {table: t, file: f}", "needs the key \"key\""},
    {"postgres: ${TIDEMARK_TEST_UNSET}\n" FILE_DIMENSION,
     ":1: the environment variable TIDEMARK_TEST_UNSET is not set"},
    {"postgres: dbname=x\ndimensions: {table: t, topic: t}", ":2: a topic needs"},
    {"kafka: {enable.auto.commit: true}", "unsupported value \"true\" for property enable.auto.commit"},
    {"kafka: {topic.auto.offset.reset: end}", "unsupported value \"end\" for property auto.offset.reset"},
    {"kafka: {enable.partition.eof: false}", "enable.partition.eof cannot"},
    {"kafka: {session.timeout.ms: soon}", "Invalid value"},
    {TOPIC("file: f"), "exactly one of"},
    {TOPIC("key: [a, A]"), ":4: key contains the field \"A\" twice"},
    {TOPIC("key: "), ":4: key has no value"},
    {TOPIC("timezone: Mars/Base"), ":4: timezone"},
    {TOPIC("framing: bare"), ":4: framing bare needs"},
    {TOPIC("deleted_when: {field: a}"), ":4: deleted_when needs either"},
    {TOPIC("type: 1, columns: {a: carry}"), ":4: the policy carry needs versions"},
    {TOPIC("type: 3, other_columns: track"), ":4: other_columns cannot"},
    {TOPIC("type: 1, history: {current: c}"), ":4: current is only for type 2"},
    {TOPIC("type: 1, preset: iics"), ":4: the preset iics requires type 2"},
    {TOPIC("history: {valid_from: null}"), ":4: valid_to needs valid_from"},
    {TOPIC("history: {key_multiplier: 10}"), ":4: key_multiplier cannot be used with valid_from"},
    {TOPIC("preset: powercenter-version, history: {surrogate_key: ~}"), "key_multiplier needs surrogate_key"},
    {TOPIC("preset: dbt, history: {valid_from: ~, valid_to: ~}"), "type 2 needs valid_from, version or"},
    {TOPIC("history: {version: Is_Current}"), ":4: current and version are both named"},
    {TOPIC("history: {current_values: [Y, Y]}"), "two different values"},
    {TOPIC("hard_deletes: invalidate"), ":4: hard_deletes needs preset: dbt"},
    {TOPIC("key: id, columns: {ID: overwrite}"), "part of the key"},
    {TOPIC("columns: {a: {policy: track, previous: p}}"), "previous needs the policy"},
    {TOPIC("columns: {a: {type: 'int); drop table t; --'}}"), "invalid SQL type name"},
    {TOPIC("columns: {a: {type: int references other}}"), "invalid SQL type name"},
    {TOPIC("older: skip"), ":4: older needs updated_at"},
    {TOPIC("variables: {set_max_date: a}"), "duplicate variable"},
    {TOPIC("snapshot: full"), "only for files and queries"},
    {QUERY("query: select 1, format: debezium"), "cannot be debezium"},
    {QUERY("query: select $$SET_MAX_DATE"), "needs updated_at"},
    {QUERY("query: select $$set_max_date, updated_at: u, snapshot: full"), "cannot filter by a variable"},
    {QUERY("query: select 1, updated_at: u, older: skip, snapshot: full"), "`older` must be apply"},
    {QUERY("file: f, csv: {encoding: klingon}"), "unknown encoding"},
};

static void rejects_invalid_configs(void **) {
    for (size_t i = 0; i < COUNT_OF(INVALID_CONFIGS); i++)
        assert_diagnostic(INVALID_CONFIGS[i][0], nullptr, INVALID_CONFIGS[i][1]);
}

static void accepts_valid_edge_cases(void **) {
    static const char *const VALID_CONFIGS[] = {
        TOPIC("type: 1, updated_at: u, columns: {U: carry}"),
        TOPIC("key: id, columns: {id: {name: customer_id, type: timestamp(3) with time zone}}"),
        TOPIC("format: debezium, older: skip, watermark: LAST"),
        TOPIC("date_format: DD/MM/YYYY, updated_at: {field: u, format: DD/MM/YYYY}"),
        QUERY("file: f, csv: {null: NULL, delimiter: tab}"),
        "postgres: dbname=x\n" FILE_DIMENSION "kafka: {bootstrap.servers: [a, b], auto.offset.reset: earliest,"
        " enable.auto.commit: false}",
    };
    for (size_t i = 0; i < COUNT_OF(VALID_CONFIGS); i++)
        config_free(load_valid_config(VALID_CONFIGS[i], nullptr));
}

static void limits_alias_expansion(void **) {
    Buffer yaml = {0};
    buffer_add_text(&yaml, "x-0: &a0 [a]\n");
    for (int i = 1; i < 30; i++)
        buffer_printf(&yaml, "x-%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_diagnostic(buffer_get_cstring(&yaml), nullptr, "after alias expansion");
    buffer_free(&yaml);
}

static void substitutes_after_parsing(void **) {
    setenv("TIDEMARK_TEST_ODD", "a: [${X} $$Y", 1);
    setenv("TIDEMARK_TEST_EMPTY", "", 1);
    Config *config = load_valid_config(
        TOPIC("unavailable_value: '${TIDEMARK_TEST_ODD}|${TIDEMARK_TEST_EMPTY:-d}|$${Z}|$$$$x'"), nullptr);
    assert_string_equal(config->dimensions->decoding.unavailable_value, "a: [${X} $$Y|d|${Z}|$$x");
    config_free(config);
}

static void resolves_paths_relative_to_config(void **) {
    assert_int_equal(mkdir("etc", 0700), 0);
    write_text_file("etc/c.yaml", CONNECTIONS FILE_DIMENSION);
    Config *config = config_load("etc/c.yaml", nullptr, &(Diagnostics){.arena = &(Arena){0}});
    assert_string_equal(config->dimensions->file, "etc/f");
    config_free(config);
}

static void masks_secrets(void **) {
    static const char *const CONFIGS_WITH_SECRETS[] = {
        "postgres: password=my hush1 host=x",  "postgres: postgresql://u:a@hush2@h/db",
        "postgres: postgresql://u:hush3%zz@h", "registry: {url: 'htp://u:hush4@r', password:hush5}",
        "kafka: {sasl.password: a$$hush6}",    "kafka: {sasl.password: *hush7}",
        "kafka: {sasl.pasword=hush8}",
    };
    for (size_t i = 0; i < COUNT_OF(CONFIGS_WITH_SECRETS); i++) {
        Buffer output = load_invalid_config(CONFIGS_WITH_SECRETS[i], nullptr);
        assert_null(strstr(buffer_get_cstring(&output), "hush"));
        buffer_free(&output);
    }
    config_free(
        load_valid_config("postgres: postgresql://u:s1%21@h\nkafka: {bootstrap.servers: k, sasl.password: s2x}\n"
                          "registry: {url: 'http://u:s3x@r', token: s4x, headers: {X-Api-Key: s5x}}\n"
                          "dimensions: {table: t, key: k, query: {sql: select, postgres: password=s6x}}",
                          nullptr));
    Error error;
    error_set(&error, ERROR_FATAL, "s1! s1%%21 s2x s3x s4x s5x s6x");
    log_mask_secrets(&error);
    assert_string_equal(error.message, "*** *** *** *** *** *** ***");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(applies_defaults),
        cmocka_unit_test(accepts_syntax_variants),
        cmocka_unit_test(explicit_keys_override_presets),
        cmocka_unit_test(reports_all_diagnostics_in_line_order),
        cmocka_unit_test(rejects_invalid_configs),
        cmocka_unit_test(accepts_valid_edge_cases),
        cmocka_unit_test(limits_alias_expansion),
        cmocka_unit_test(substitutes_after_parsing),
        cmocka_unit_test(resolves_paths_relative_to_config),
        cmocka_unit_test(masks_secrets),
    };
    return cmocka_run_group_tests(tests, enter_temporary_directory, leave_temporary_directory);
}
