/* Cases in which the latest state or a window looks sufficient, but lacks something that the fold needs. */
#include "tests/unit/scd/assertions.h"

constexpr uint64_t SEED_COUNT = 8000;
/* At 2023-10-29 01:00 UTC, Berlin's clocks go back from 03:00 to 02:00. */
constexpr Instant TRANSITION = 1698541200 * SECOND;

static void add_upsert(Scenario *scenario, const char *value, Instant time) {
    scenario->events[scenario->event_count++] = scenario_make_event(scenario, EVENT_UPSERT, time, value);
}

/* Applies the events to `key` one at a time, and to a copy of it in one batch. Compares the rows and the slots of the
 * side table, and frees the key and the scenario. */
static void assert_independent_of_batches(Scenario *scenario, StoredKey *key) {
    StoredKey single_batch = *key;
    stored_key_apply(&single_batch, scenario->events, scenario->event_count, true);
    for (size_t i = 0; i < scenario->event_count; i++)
        stored_key_apply(key, &scenario->events[i], 1, false);
    assert_int_equal(key->side_row_count, single_batch.side_row_count);
    for (size_t i = 0; i < key->side_row_count; i++)
        assert_int_equal(key->side_rows[i].slot, single_batch.side_rows[i].slot);
    assert_same_rows(scenario, key, &single_batch);
}

static void test_window_does_not_hide_the_checkpoint(void **) {
    Scenario scenario;
    scenario_start(&scenario, 1, true);
    scenario.options.cutover = 5;
    add_upsert(&scenario, "a", 10);
    add_upsert(&scenario, "c", 30);
    add_upsert(&scenario, "b", 20);
    add_upsert(&scenario, "d", 40);
    assert_independent_of_batches(&scenario, &(StoredKey){.options = &scenario.options});
}

static void test_rows_are_inherited_before_a_window_is_used(void **) {
    Scenario scenario;
    scenario_start(&scenario, 1, true);
    StoredKey key = {.options = &scenario.options};
    Event loaded_events[] = {scenario_make_event(&scenario, EVENT_UPSERT, 10, "a"),
                             scenario_make_event(&scenario, EVENT_UPSERT, 30, "c")};
    stored_key_apply(&key, loaded_events, COUNT_OF(loaded_events), true);
    /* A configured cutover can precede the inherited rows. */
    scenario.options.cutover = 5;
    Event late_event = scenario_make_event(&scenario, EVENT_UPSERT, 20, "b");
    stored_key_apply(&key, &late_event, 1, true);
    assert_true(stored_key_read_full_history(&key).checkpoint.is_inherited);
    assert_int_equal(key.rows[0].end, 30);
    stored_key_free(&key);
    arena_free(&scenario.arena);
}

static void test_snapshot_row_may_be_dated_after_its_extract(void **) {
    Scenario scenario;
    scenario_start(&scenario, 1, true);
    assert_true(scenario.options.time_column != NO_COLUMN);
    scenario.options.is_snapshot = true;
    scenario.options.precision_us = 40;
    fold_options_compute_derived(&scenario.options);
    add_upsert(&scenario, "a", 0);
    scenario.events[scenario.event_count++] = scenario_make_event(&scenario, EVENT_DELETE, 50, nullptr);
    /* The message's timestamp is the extract time. */
    add_upsert(&scenario, "b", 130);
    scenario.events[2].message.timestamp = 90;
    add_upsert(&scenario, "c", 200);
    add_upsert(&scenario, "d", 125);
    scenario.events[4].message.timestamp = 210;
    assert_independent_of_batches(&scenario, &(StoredKey){.options = &scenario.options});
}

static void test_earlier_change_with_a_later_local_time_needs_stored_entries(void **) {

    const Instant times[] = {TRANSITION - 2 * HOUR, TRANSITION - HOUR / 2, TRANSITION + HOUR / 4,
                             TRANSITION - HOUR / 2};
    Scenario scenario;
    scenario_start(&scenario, 1, true);
    Error error;
    assert_true(zone_open(&scenario.arena, "Europe/Berlin", &scenario.options.zone, &error));
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        add_upsert(&scenario, "a", times[i]);
        scenario_set_log_position(&scenario, &scenario.events[i], i + 1, i + 1);
    }
    scenario.options.order = ORDER_LOG;
    scenario.options.time_column = NO_COLUMN;
    fold_options_compute_derived(&scenario.options);
    assert_independent_of_batches(&scenario, &(StoredKey){.options = &scenario.options});
}

/* Moves the events, whose times are below 500, to the hours around TRANSITION. */
static void move_to_transition(Scenario *scenario, const Zone *zone) {
    constexpr int64_t SCALE_US = 2 * MINUTE;
    constexpr Instant START = TRANSITION - 200 * SCALE_US;
    FoldOptions *options = &scenario->options;
    options->zone = zone;
    options->precision_us = options->precision_us == 1 ? 1 : HOUR;
    scenario->truncation.time = START + scenario->truncation.time * SCALE_US;
    if (options->cutover != INSTANT_NONE)
        options->cutover = START + options->cutover * SCALE_US;
    for (Event *event = scenario->events; event < scenario->events + scenario->event_count; event++) {
        event->time = START + event->time * SCALE_US;
        event->message.timestamp = START + event->message.timestamp * SCALE_US;
        if (options->time_column != NO_COLUMN) {
            event->values = arena_copy(&scenario->arena, event->values, options->column_count * sizeof(Value));
            event->values[options->time_column] = value_from_int8(&scenario->arena, event->time - POSTGRES_EPOCH);
        }
        if (event->log)
            scenario_set_log_position(scenario, event, event->log->position.parts[0], event->log->transaction);
    }
}

static void test_every_input_gives_the_rows_of_the_full_history(void **) {
    size_t window_read_count = 0;
    Arena zone_arena = {};
    const Zone *zone;
    Error error;
    assert_true(zone_open(&zone_arena, "Europe/Berlin", &zone, &error));
    for (uint64_t seed = 0; seed < 2 * SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, seed % 3 == 0);
        scenario_randomize_layout(&scenario);
        FoldOptions *options = &scenario.options;
        options->is_snapshot = options->order == ORDER_TIME && !scenario_pick(&scenario, 3);
        if (!scenario_pick(&scenario, 3))
            options->cutover = 40 * (Instant)scenario_pick(&scenario, 4);
        scenario_generate_events(&scenario);
        for (size_t i = 0; options->is_snapshot && i < scenario.event_count; i++) {
            Event *event = &scenario.events[i];
            event->message.timestamp = 10 * (Instant)i;
            /* A snapshot's deletes are the keys that it lacks. */
            if (event_is_delete(event)) {
                event->kind = EVENT_DELETE;
                event->time = event->message.timestamp;
            }
        }
        if (options->has_valid_from && !scenario_pick(&scenario, 2))
            move_to_transition(&scenario, zone);
        fold_options_compute_derived(options);
        StoredKey key = {.options = options}, expected = {.options = options, .always_reads_full_history = true};
        for (size_t first = 0, count; first < scenario.event_count; first += count) {
            count = scenario_pick(&scenario, 4) ? 1 : 1 + scenario_pick(&scenario, scenario.event_count - first);
            stored_key_apply(&key, scenario.events + first, count, !scenario_pick(&scenario, 3));
            stored_key_apply(&expected, scenario.events + first, count, true);
        }
        window_read_count += key.window_read_count;
        assert_same_rows(&scenario, &key, &expected);
    }
    assert_true(window_read_count > SEED_COUNT);
    arena_free(&zone_arena);
}

static void test_bounded_window_gives_the_rows_of_the_full_history(void **) {
    size_t bounded_fold_count = 0;
    for (uint64_t seed = 1; seed < 4 * SEED_COUNT; seed += 2) {
        Scenario scenario;
        scenario_start(&scenario, seed, seed % 5 == 0);
        FoldOptions *options = &scenario.options;
        options->has_version_number = false;
        options->has_deleted_flag = options->is_versioned && !scenario_pick(&scenario, 4);
        options->first_start = options->is_versioned && !scenario_pick(&scenario, 4) ? -400 : INSTANT_NONE;
        options->cutover = scenario_pick(&scenario, 4) ? INSTANT_NONE : 40;
        fold_options_compute_derived(options);
        scenario_generate_events(&scenario);
        StoredKey key = {.options = options}, expected = {.options = options, .always_reads_full_history = true};
        for (size_t first = 0, count; first < scenario.event_count; first += count) {
            count = scenario.event_count - first > 1 && !scenario_pick(&scenario, 4) ? 2 : 1;
            stored_key_apply(&key, scenario.events + first, count, !scenario_pick(&scenario, 3));
            stored_key_apply(&expected, scenario.events + first, count, true);
        }
        bounded_fold_count += key.bounded_fold_count;
        assert_same_rows(&scenario, &key, &expected);
    }
    assert_true(bounded_fold_count > SEED_COUNT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_input_gives_the_rows_of_the_full_history),
        cmocka_unit_test(test_bounded_window_gives_the_rows_of_the_full_history),
        cmocka_unit_test(test_window_does_not_hide_the_checkpoint),
        cmocka_unit_test(test_rows_are_inherited_before_a_window_is_used),
        cmocka_unit_test(test_snapshot_row_may_be_dated_after_its_extract),
        cmocka_unit_test(test_earlier_change_with_a_later_local_time_needs_stored_entries),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
