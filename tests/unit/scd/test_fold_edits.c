/* Properties of the fold on a table that its users edit or alter between batches. */
#include "tests/unit/scd/assertions.h"

constexpr uint64_t SEED_COUNT = 6000;

/* Returns a random index. Earlier events have "old N" in every source column, and the others have "new N". */
static size_t make_labelled_events(Scenario *scenario) {
    static const char *const LABELS[2][2] = {{"old 1", "old 2"}, {"new 1", "new 2"}};
    scenario->event_count = 2 + scenario_pick(scenario, MAX_SCENARIO_EVENTS - 2);
    size_t split_index = 1 + scenario_pick(scenario, scenario->event_count - 1);
    for (size_t i = 0; i < scenario->event_count; i++)
        scenario->events[i] = scenario_make_event(scenario, scenario_pick(scenario, 8) ? EVENT_UPSERT : EVENT_DELETE,
                                                  (Instant)scenario_pick(scenario, 30) * 10,
                                                  LABELS[i >= split_index][scenario_pick(scenario, 2)]);
    return split_index;
}

static size_t count_values(const StoredKey *key, const char *prefix) {
    size_t count = 0, length = strlen(prefix);
    for (const Version *row = key->rows; row < key->rows + key->row_count; row++)
        for (const Value *value = row->values; value < row->values + key->options->column_count; value++)
            count += value->size >= (int32_t)length && memcmp(value->data, prefix, length) == 0;
    return count;
}

static void assert_no_value(Scenario *scenario, StoredKey *key, const char *prefix) {
    Buffer actual = {}, expected = {};
    if (count_values(key, prefix))
        describe_rows(&actual, key, true);
    assert_same_text(scenario, &actual, &expected);
    stored_key_free(key);
    arena_free(&scenario->arena);
}

static void test_deleted_rows_never_return(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, seed % 3 == 0);
        size_t split_index = make_labelled_events(&scenario);
        StoredKey key = {.options = &scenario.options};
        scenario_apply_events(&scenario, &key, 0, split_index);
        /* Without a row there was nothing for a user to delete. */
        bool has_rows = key.row_count;
        key.row_count = 0;
        stored_key_clear_cache(&key);
        scenario_apply_events(&scenario, &key, split_index, scenario.event_count);
        assert_no_value(&scenario, &key, has_rows ? "old" : "none");
    }
}

static void test_masked_values_never_return(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, true);
        size_t split_index = make_labelled_events(&scenario);
        for (size_t i = 0; i < split_index; i++)
            scenario.events[i].values[1] = value_from_cstring("secret");
        StoredKey key = {.options = &scenario.options};
        scenario_apply_events(&scenario, &key, 0, split_index);
        bool has_rows = key.row_count;
        for (Version *row = key.rows; row < key.rows + key.row_count; row++) {
            Value *values = arena_copy(&scenario.arena, row->values, scenario.options.column_count * sizeof *values);
            values[1] = value_from_cstring("masked");
            row->values = values;
        }
        stored_key_clear_cache(&key);
        scenario_apply_events(&scenario, &key, split_index, scenario.event_count);
        assert_no_value(&scenario, &key, has_rows ? "secret" : "none");
    }
}

static void test_added_column_equals_a_column_that_was_null(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, seed % 3 == 0);
        FoldOptions old_options = scenario.options;
        size_t added_column = scenario.options.column_count++;
        scenario.columns[added_column] =
            (ColumnOptions){.behavior = old_options.is_versioned ? BEHAVIOR_TRACK : BEHAVIOR_OVERWRITE,
                            .type.kind = TYPE_TEXT,
                            .source_column = added_column,
                            .previous_value_column = added_column};
        fold_options_compute_derived(&scenario.options);
        scenario_generate_events(&scenario);
        size_t split_index = scenario_pick(&scenario, scenario.event_count);
        for (size_t i = 0; i < split_index; i++)
            scenario.events[i].values[added_column] = NULL_VALUE;
        StoredKey key = {.options = &old_options}, expected = {.options = &scenario.options};
        stored_key_apply(&expected, scenario.events, scenario.event_count, true);
        scenario_apply_events(&scenario, &key, 0, split_index);
        for (Version *row = key.rows; row < key.rows + key.row_count; row++) {
            Value *values = arena_array(&scenario.arena, Value, scenario.options.column_count);
            memcpy(values, row->values, added_column * sizeof *values);
            values[added_column] = NULL_VALUE;
            row->values = values;
        }
        key.options = &scenario.options;
        stored_key_clear_cache(&key);
        scenario_apply_events(&scenario, &key, split_index, scenario.event_count);
        assert_same_rows(&scenario, &key, &expected);
    }
}

static void test_late_event_reads_only_a_window(void **) {
    Scenario scenario;
    scenario_start(&scenario, 1, true);
    StoredKey key = {.options = &scenario.options};
    for (Instant time = 10; time <= 1000; time += 10) {
        Event event = scenario_make_event(&scenario, EVENT_UPSERT, time, time % 20 ? "a" : "b");
        stored_key_apply(&key, &event, 1, false);
    }
    Event late = scenario_make_event(&scenario, EVENT_UPSERT, 995, "c");
    stored_key_apply(&key, &late, 1, true);
    assert_int_equal(key.window_read_count, 1);
    assert_int_equal(key.full_read_count, 0);
    assert_int_equal(key.row_count, 101);
    assert_int_equal(key.rows[100].version_number, 101);
    stored_key_free(&key);
    arena_free(&scenario.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_deleted_rows_never_return),
        cmocka_unit_test(test_masked_values_never_return),
        cmocka_unit_test(test_added_column_equals_a_column_that_was_null),
        cmocka_unit_test(test_late_event_reads_only_a_window),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
