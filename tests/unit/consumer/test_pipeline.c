/* The pipeline stages that need no connection, on a session that has only a config and a layout. */
#include "consumer/pipeline/event_time.h"
#include "consumer/pipeline/filter.h"
#include "tests/unit/consumer/config_support.h"

constexpr Instant MESSAGE_TIME = 100 * DAY;
constexpr Instant START_VALUE = 50 * DAY;

static const Field FIELDS[] = {{.name = "u", .type = {.kind = TYPE_TEXT}}};
static const RowSchema ROW_SCHEMA = {.fields = FIELDS, .field_count = COUNT_OF(FIELDS)};

/* Must not move after open_fixture. */
typedef struct {
    Config *config;
    Runtime *runtime;
    Job job;
    Layout layout;
    Session session;
    Error error;
} Fixture;

/* `settings` are YAML lines of a type 2 dimension that reads a topic. */
static void open_fixture(Fixture *fixture, const char *settings) {
    Buffer yaml = {};
    buffer_printf(&yaml,
                  "postgres: dbname=dw\nkafka: {bootstrap.servers: localhost}\nregistry: {url: 'http://localhost'}\n"
                  "dimensions:\n  table: t\n  topic: t\n  key: id\n  updated_at: u\n%s",
                  settings);
    *fixture = (Fixture){.config = load_valid_config(buffer_get_cstring(&yaml), &(ConfigOverrides){})};
    buffer_free(&yaml);
    fixture->runtime = runtime_new(fixture->config, 1, &(RunOptions){});
    job_init(&fixture->job, fixture->runtime, fixture->config->dimensions);
    fixture->job.run.start_values[0] = START_VALUE;
    fixture->layout = (Layout){.state.prune_cutoff = INSTANT_NONE,
                               .fold_options = {.order = ORDER_TIME, .is_versioned = true, .has_valid_to = true}};
    fixture->session = (Session){.job = &fixture->job, .config = fixture->job.config, .layout = &fixture->layout};
}

static void close_fixture(Fixture *fixture) {
    job_destroy(&fixture->job);
    runtime_free(fixture->runtime);
    config_free(fixture->config);
}

static bool assign_time(Fixture *fixture, EventKind kind, Value updated_at, Event *event) {
    *event = event_make(kind, INSTANT_NONE, &(Message){.timestamp = MESSAGE_TIME});
    Change change = {.row_schema = &ROW_SCHEMA, .values = &updated_at};
    return event_time_assign(&fixture->session, &(SchemaBinding){}, &change, event, &fixture->error);
}

static FilterAction filter_time(Fixture *fixture, Instant time, EventOrigin origin) {
    Event event = event_make(EVENT_UPSERT, time, &(Message){});
    return filter_check_event_time(&fixture->session, &event, origin, &fixture->error);
}

static bool matches_deleted_when(const Fixture *fixture, Value value) {
    Arena arena = {};
    Buffer scratch = {};
    Change change = {.row_schema = &ROW_SCHEMA, .values = &value};
    bool is_match = condition_matches(fixture->job.config, DELETED_WHEN, &change, 0, &arena, &scratch);
    arena_free(&arena);
    buffer_free(&scratch);
    return is_match;
}

static void event_time_comes_from_updated_at(void **) {
    Fixture fixture;
    Event event;
    open_fixture(&fixture, "  timezone: Europe/Berlin\n");
    assert_true(assign_time(&fixture, EVENT_UPSERT, value_from_cstring("1970-01-03 01:00"), &event));
    assert_int_equal(event.time, 2 * DAY);
    assert_true(event.raises_watermark);

    assert_false(assign_time(&fixture, EVENT_UPSERT, NULL_VALUE, &event));
    assert_int_equal(fixture.error.kind, ERROR_RECORD);
    assert_false(assign_time(&fixture, EVENT_UPSERT, value_from_cstring("1971-01-01"), &event));
    assert_contains(fixture.error.hint, "future: apply");

    assert_true(assign_time(&fixture, EVENT_DELETE, NULL_VALUE, &event));
    assert_int_equal(event.kind, EVENT_TOMBSTONE);
    assert_false(event.raises_watermark);
    close_fixture(&fixture);
}

static void log_time_is_bounded_by_the_message_timestamp(void **) {
    Fixture fixture;
    open_fixture(&fixture, "");
    const Instant cases[][2] = {{DAY, DAY},
                                {MESSAGE_TIME + MAX_CLOCK_SKEW_US, MESSAGE_TIME + MAX_CLOCK_SKEW_US},
                                {MESSAGE_TIME + MAX_CLOCK_SKEW_US + 1, MESSAGE_TIME},
                                {INSTANT_NONE, MESSAGE_TIME}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(event_time_from_log(&fixture.session, &(Message){.timestamp = MESSAGE_TIME},
                                             &(Change){.source_time = cases[i][0]}),
                         cases[i][1]);
    close_fixture(&fixture);
}

static void older_setting_and_prune_cutoff_filter_events(void **) {
    Fixture fixture;
    open_fixture(&fixture, "  older: reject\n  lookback: 1h\n");
    assert_int_equal(filter_time(&fixture, START_VALUE - HOUR + 1, ORIGIN_SOURCE), FILTER_ACCEPT);
    assert_int_equal(filter_time(&fixture, START_VALUE - HOUR, ORIGIN_SOURCE), FILTER_REJECT);
    assert_int_equal(filter_time(&fixture, DAY, ORIGIN_REPLAY), FILTER_ACCEPT);
    fixture.layout.state.prune_cutoff = DAY;
    assert_int_equal(filter_time(&fixture, DAY, ORIGIN_REPLAY), FILTER_ACCEPT);
    assert_int_equal(filter_time(&fixture, DAY - 1, ORIGIN_REPLAY), FILTER_REJECT);
    assert_contains(fixture.error.message, "prune cutoff");
    close_fixture(&fixture);
}

static void delete_needs_a_column_or_a_setting(void **) {
    Fixture fixture;
    open_fixture(&fixture, "");
    assert_int_equal(filter_check_delete(&fixture.session, &fixture.error), FILTER_ACCEPT);
    fixture.layout.fold_options.has_valid_to = false;
    assert_int_equal(filter_check_delete(&fixture.session, &fixture.error), FILTER_REJECT);
    assert_false(filter_applies_deletes(&fixture.session));
    close_fixture(&fixture);

    open_fixture(&fixture, "  deletes: ignore\n");
    assert_int_equal(filter_check_delete(&fixture.session, &fixture.error), FILTER_SKIP);
    close_fixture(&fixture);
}

static void condition_ignores_case_and_padding(void **) {
    Fixture fixture;
    open_fixture(&fixture, "  deleted_when: {field: u, in: [D, delete]}\n");
    assert_true(matches_deleted_when(&fixture, value_from_cstring(" d  ")));
    assert_true(matches_deleted_when(&fixture, value_from_cstring("DELETE")));
    assert_false(matches_deleted_when(&fixture, value_from_cstring("del")));
    assert_false(matches_deleted_when(&fixture, NULL_VALUE));
    close_fixture(&fixture);
}

static void memory_shares_stay_within_the_setting(void **) {
    Fixture fixture;
    open_fixture(&fixture, "memory: 512MB\nwriters: 2\n");
    for (size_t dimension_count = 1; dimension_count <= 1024; dimension_count *= 4) {
        Runtime *runtime = runtime_new(fixture.config, dimension_count, &(RunOptions){});
        runtime_divide_resources(runtime, dimension_count, dimension_count);
        size_t active_count = runtime->shares_readers ? SHARED_READER_COUNT : dimension_count;
        size_t dimension_bytes = (size_t)fixture.config->writer_count * 3 * runtime->batch_bytes + runtime->queue_bytes;
        assert_in_range(runtime->cache_budget.max_bytes + active_count * dimension_bytes,
                        (size_t)fixture.config->memory_bytes / 2, (size_t)fixture.config->memory_bytes);
        runtime_free(runtime);
    }
    close_fixture(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(event_time_comes_from_updated_at),
        cmocka_unit_test(log_time_is_bounded_by_the_message_timestamp),
        cmocka_unit_test(older_setting_and_prune_cutoff_filter_events),
        cmocka_unit_test(delete_needs_a_column_or_a_setting),
        cmocka_unit_test(condition_ignores_case_and_padding),
        cmocka_unit_test(memory_shares_stay_within_the_setting),
    };
    return cmocka_run_group_tests(tests, enter_temporary_directory, leave_temporary_directory);
}
