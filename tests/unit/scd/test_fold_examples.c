/* The worked examples of scd/fold/README.md. Keep the two in agreement. */
#include "tests/unit/scd/assertions.h"

/* The index of the only column besides the key. */
constexpr size_t VALUE_COLUMN = 1;

/* A type 2 table with a key and one tracked column. */
static void init_table(Scenario *scenario, Order order) {
    scenario_start(scenario, 1, true);
    scenario->options.column_count = VALUE_COLUMN + 1;
    scenario->options.time_column = NO_COLUMN;
    scenario->options.order = order;
    fold_options_compute_derived(&scenario->options);
}

/* A NULL `value` makes a delete. */
static Event make_event(Scenario *scenario, const char *value, Instant time) {
    Event event = event_make(value ? EVENT_UPSERT : EVENT_DELETE, time, &(Message){.timestamp = time});
    Value values[] = {value_from_cstring("key"), value ? value_from_cstring(value) : NULL_VALUE};
    event.values = arena_copy(&scenario->arena, values, sizeof values);
    return event;
}

/* Each position is its own transaction. */
static Event make_change(Scenario *scenario, const char *value, Instant time, uint64_t position, int32_t partition) {
    Event event = make_event(scenario, value, time);
    event.message.partition = partition;
    scenario_set_log_position(scenario, &event, position, position);
    return event;
}

static void assert_outcome(StoredKey *key, Event event, Outcome expected) {
    stored_key_apply(key, &event, 1, false);
    assert_string_equal(OUTCOME_NAMES[event.outcome], OUTCOME_NAMES[expected]);
}

static void describe_value(Buffer *out, const Value *values) {
    buffer_add(out, values[VALUE_COLUMN].data, (size_t)values[VALUE_COLUMN].size);
}

static void assert_rows(const StoredKey *key, const char *expected) {
    Buffer text = {};
    for (const Version *row = key->rows; row < key->rows + key->row_count; row++) {
        buffer_printf(&text, "%s#%lld ", text.size ? "  " : "", (long long)row->surrogate_key);
        describe_value(&text, row->values);
        buffer_printf(&text, " [%lld, ", (long long)row->start);
        if (row->end == INSTANT_INFINITY)
            buffer_add_text(&text, "open)");
        else
            buffer_printf(&text, "%lld)", (long long)row->end);
    }
    assert_string_equal(buffer_get_cstring(&text), expected);
    buffer_free(&text);
}

static void assert_side_records(StoredKey *key, const char *expected) {
    KeyHistory history = stored_key_read_full_history(key);
    Buffer text = {};
    for (size_t i = 0; i < history.side_record_count; i++) {
        const SideRecord *record = &history.side_records[i];
        buffer_printf(&text, "%s%lld:", i ? "  " : "", (long long)record->time);
        for (const HistoryEvent *entry = record->entries; entry < record->entries + record->count; entry++) {
            buffer_add_text(&text, entry->values ? " " : " delete");
            if (entry->values)
                describe_value(&text, entry->values);
        }
    }
    assert_string_equal(text.size ? buffer_get_cstring(&text) : "none", expected);
    buffer_free(&text);
}

static void test_late_event_splits_a_version(void **) {
    Scenario scenario;
    init_table(&scenario, ORDER_TIME);
    StoredKey key = {.options = &scenario.options};
    assert_outcome(&key, make_event(&scenario, "a", 10), OUTCOME_NEW);
    assert_outcome(&key, make_event(&scenario, "a", 50), OUTCOME_UNCHANGED);
    assert_outcome(&key, make_event(&scenario, "c", 70), OUTCOME_CHANGED);
    assert_int_equal(key.window_read_count + key.full_read_count, 0);
    assert_rows(&key, "#1 a [10, 70)  #2 c [70, open)");
    assert_side_records(&key, "50: a");

    key.full_read_count = 0;
    assert_outcome(&key, make_event(&scenario, "b", 30), OUTCOME_LATE);
    assert_true(key.window_read_count == 1 && key.full_read_count == 0);
    assert_rows(&key, "#1 a [10, 30)  #3 b [30, 50)  #4 a [50, 70)  #2 c [70, open)");
    assert_side_records(&key, "none");
    assert_int_equal(key.correction_count, 2);
    assert_true(key.corrections[0].start == 30 && key.corrections[0].end == 50);
    assert_true(key.corrections[1].start == 50 && key.corrections[1].end == 70);
    stored_key_free(&key);
    arena_free(&scenario.arena);
}

static void test_older_changes_from_another_partition_are_inserted(void **) {
    Scenario scenario;
    init_table(&scenario, ORDER_LOG);
    StoredKey key = {.options = &scenario.options};
    assert_outcome(&key, make_change(&scenario, "a", 10, 100, 0), OUTCOME_NEW);
    assert_outcome(&key, make_change(&scenario, "c", 40, 400, 1), OUTCOME_CHANGED);
    assert_rows(&key, "#1 a [10, 40)  #2 c [40, open)");
    assert_side_records(&key, "none");

    assert_outcome(&key, make_change(&scenario, "b", 20, 200, 0), OUTCOME_LATE);
    assert_outcome(&key, make_change(&scenario, nullptr, 30, 300, 0), OUTCOME_LATE);
    assert_outcome(&key, make_change(&scenario, "b", 20, 200, 0), OUTCOME_REPEATED);
    assert_rows(&key, "#1 a [10, 20)  #3 b [20, 30)  #2 c [40, open)");
    assert_side_records(&key, "30: delete");
    const LogState *state = stored_key_read_full_history(&key).metadata.log_state;
    assert_int_equal(state->cursor_count, 2);
    assert_true(state->cursors[0].partition == 1 && state->cursors[0].position.parts[0] == 400);
    assert_true(state->cursors[1].partition == 0 && state->cursors[1].position.parts[0] == 300);
    stored_key_free(&key);
    arena_free(&scenario.arena);
}

static void test_missed_change_opens_a_version_at_the_cutover(void **) {
    Scenario scenario;
    init_table(&scenario, ORDER_TIME);
    scenario.options.cutover = 100;
    StoredKey key = {.options = &scenario.options, .row_count = 2, .last_surrogate_key = 2};
    key.rows[0] = (Version){.start = 10,
                            .end = 40,
                            .values = make_event(&scenario, "a", 10).values,
                            .surrogate_key = 1,
                            .version_number = 1};
    key.rows[1] = (Version){.start = 40,
                            .end = INSTANT_INFINITY,
                            .values = make_event(&scenario, "b", 40).values,
                            .surrogate_key = 2,
                            .version_number = 2};
    assert_rows(&key, "#1 a [10, 40)  #2 b [40, open)");
    assert_side_records(&key, "none");

    assert_outcome(&key, make_event(&scenario, "a", 10), OUTCOME_UNCHANGED);
    assert_outcome(&key, make_event(&scenario, "c", 60), OUTCOME_CHANGED);
    assert_outcome(&key, make_event(&scenario, "d", 120), OUTCOME_CHANGED);
    assert_rows(&key, "#1 a [10, 40)  #2 b [40, 100)  #3 c [100, 120)  #4 d [120, open)");
    assert_side_records(&key, "60: c");
    Checkpoint checkpoint = stored_key_read_full_history(&key).checkpoint;
    assert_true(checkpoint.is_inherited && checkpoint.version.start == 40 &&
                checkpoint.version.end == INSTANT_INFINITY);
    stored_key_free(&key);
    arena_free(&scenario.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_late_event_splits_a_version),
        cmocka_unit_test(test_older_changes_from_another_partition_are_inserted),
        cmocka_unit_test(test_missed_change_opens_a_version_at_the_cutover),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
