/* Properties of the fold: the reference model, independence of batches, the cutover, pruning and replayed rejects. */
#include "tests/unit/scd/assertions.h"

constexpr uint64_t SEED_COUNT = 8000;

static void test_flat_events_match_the_reference_model(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, seed % 5 == 0);
        scenario_generate_events(&scenario);
        StoredKey key = {.options = &scenario.options};
        scenario_apply_events(&scenario, &key, 0, scenario.event_count);

        ModelRow rows[MAX_SCENARIO_EVENTS];
        Buffer actual = {}, expected = {};
        size_t count = model_compute_rows(&scenario.options, scenario.events, scenario.event_count, rows);
        for (size_t i = 0; i < count; i++) {
            if (scenario.options.is_versioned)
                buffer_printf(&expected, "%zu ", i + 1);
            describe_period(&expected, &scenario.options, rows[i].start, rows[i].end);
            describe_values(&expected, &scenario.options, rows[i].values, false);
        }
        describe_rows(&actual, &key, false);
        assert_same_text(&scenario, &actual, &expected);
        stored_key_free(&key);
        arena_free(&scenario.arena);
    }
}

static void test_rows_do_not_depend_on_batches_or_the_cache(void **) {
    for (uint64_t seed = 0; seed < 2 * SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, seed % 5 == 0);
        scenario_randomize_layout(&scenario);
        scenario_generate_events(&scenario);
        StoredKey key = {.options = &scenario.options}, single_batch = key;
        scenario_apply_events(&scenario, &key, 0, scenario.event_count);
        stored_key_apply(&single_batch, scenario.events, scenario.event_count, true);
        assert_same_rows(&scenario, &key, &single_batch);
    }
}

/* Loads a random prefix of the events into both keys, as another tool would have, and sets the cutover. */
static void inherit_rows(Scenario *scenario, StoredKey *key, StoredKey *other_key) {
    size_t loaded_count = scenario_pick(scenario, scenario->event_count);
    Instant cutover = 100;
    StoredKey *keys[] = {key, other_key};
    for (size_t k = 0; k < COUNT_OF(keys) && loaded_count; k++) {
        stored_key_apply(keys[k], scenario->events, loaded_count, true);
        keys[k]->side_row_count = 0;
        stored_key_clear_cache(keys[k]);
    }
    for (size_t i = 0; i < loaded_count; i++)
        cutover = scenario->events[i].time > cutover ? scenario->events[i].time : cutover;
    if (key->row_count && scenario->options.has_valid_from &&
        version_get_last_boundary(&key->rows[key->row_count - 1]) > cutover)
        cutover = version_get_last_boundary(&key->rows[key->row_count - 1]);
    scenario->options.cutover = instant_floor(cutover, scenario->options.precision_us) + scenario->options.precision_us;
}

static void test_inherited_rows_are_preserved_for_any_batches(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, seed % 2 == 0);
        scenario_randomize_layout(&scenario);
        scenario.options.truncation_count = 0;
        scenario_generate_events(&scenario);
        StoredKey key = {.options = &scenario.options}, single_batch = key;
        inherit_rows(&scenario, &key, &single_batch);
        size_t inherited_count = scenario.options.is_versioned ? key.row_count : 0;
        const Version *inherited_rows = arena_copy(&scenario.arena, key.rows, inherited_count * sizeof *inherited_rows);
        scenario_apply_events(&scenario, &key, 0, scenario.event_count);
        stored_key_apply(&single_batch, scenario.events, scenario.event_count, true);
        assert_true(key.row_count >= inherited_count);
        for (size_t i = 0; i < inherited_count; i++) {
            assert_true(key.rows[i].surrogate_key == inherited_rows[i].surrogate_key &&
                        digest_equal(key.rows[i].tracked_digest, inherited_rows[i].tracked_digest));
            assert_true(!scenario.options.has_valid_from || key.rows[i].start == inherited_rows[i].start);
            assert_true(!scenario.options.has_valid_to || inherited_rows[i].end == INSTANT_INFINITY ||
                        key.rows[i].end == inherited_rows[i].end);
        }
        assert_same_rows(&scenario, &key, &single_batch);
    }
}

static void test_rereading_a_topic_does_not_change_inherited_rows(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, false);
        scenario_generate_events(&scenario);
        if (!scenario.options.is_versioned || scenario.columns[1].is_partial)
            scenario.event_count = 0;
        for (size_t i = 0; i < scenario.event_count; i++)
            scenario.events[i] = scenario_make_event(&scenario, EVENT_UPSERT, (Instant)i, nullptr);
        StoredKey key = {.options = &scenario.options}, expected = key;
        stored_key_apply(&key, scenario.events, scenario.event_count, true);
        stored_key_apply(&expected, scenario.events, scenario.event_count, true);
        key.side_row_count = 0;
        scenario.options.cutover = MAX_SCENARIO_EVENTS;
        stored_key_apply(&key, nullptr, 0, true);
        scenario_apply_events(&scenario, &key, 0, scenario.event_count);
        assert_same_rows(&scenario, &key, &expected);
    }
}

static void test_pruning_does_not_affect_later_events(void **) {
    size_t pruned_key_count = 0;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, seed % 5 == 0);
        scenario_randomize_layout(&scenario);
        scenario_generate_events(&scenario);
        size_t split_index = scenario.event_count / 2, kept_count = split_index;
        Event prune = event_make(EVENT_PRUNE, 80, &(Message){});
        for (size_t i = split_index; i < scenario.event_count; i++)
            if (scenario.events[i].time >= prune.time)
                scenario.events[kept_count++] = scenario.events[i];
        scenario.event_count = kept_count;
        StoredKey key = {.options = &scenario.options}, unpruned = key;
        scenario_apply_events(&scenario, &key, 0, split_index);
        size_t old_side_row_count = key.side_row_count;
        stored_key_apply(&key, &prune, 1, true);
        pruned_key_count += key.side_row_count < old_side_row_count;
        scenario_apply_events(&scenario, &key, split_index, scenario.event_count);
        stored_key_apply(&unpruned, scenario.events, scenario.event_count, true);
        assert_same_rows(&scenario, &key, &unpruned);
    }
    assert_true(pruned_key_count > SEED_COUNT / 20);
}

static void test_replayed_reject_keeps_its_original_order(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, seed % 5 == 0);
        scenario_generate_events(&scenario);
        /* Replace the tombstones, because their time depends on which events were applied before them. */
        for (size_t i = 0; i < scenario.event_count; i++) {
            scenario.events[i].kind =
                scenario.events[i].kind == EVENT_TOMBSTONE ? EVENT_DELETE : scenario.events[i].kind;
            scenario.events[i].message.offset = (int64_t)i;
        }
        StoredKey key = {.options = &scenario.options}, never_rejected = key;
        stored_key_apply(&never_rejected, scenario.events, scenario.event_count, true);
        Event *rejected = &scenario.events[scenario_pick(&scenario, scenario.event_count)], replayed = *rejected;
        rejected->kind = EVENT_REJECT_MARKER;
        scenario_apply_events(&scenario, &key, 0, scenario.event_count);
        replayed.is_replayed = true;
        stored_key_apply(&key, &replayed, 1, seed % 2);
        /* Without side records, the updated date is that of the last event that changed the row on arrival. */
        if (!scenario.options.stores_side_records && scenario.options.time_column != NO_COLUMN && key.row_count &&
            never_rejected.row_count)
            ((Value *)key.rows[0].values)[scenario.options.time_column] =
                never_rejected.rows[0].values[scenario.options.time_column];
        assert_same_rows(&scenario, &key, &never_rejected);
    }
}

static void test_ordinary_change_is_one_insert_and_one_close(void **) {
    Scenario scenario;
    scenario_start(&scenario, 1, true);
    StoredKey key = {.options = &scenario.options};
    for (Instant time = 1; time <= 10; time++) {
        Event event = scenario_make_event(&scenario, EVENT_UPSERT, time, time % 2 ? "a" : "b");
        stored_key_apply(&key, &event, 1, time % 3 == 0);
        assert_int_equal(event.outcome, time == 1 ? OUTCOME_NEW : OUTCOME_CHANGED);
        stored_key_apply(&key, &event, 1, time % 4 == 0);
        assert_int_equal(event.outcome, OUTCOME_REPEATED);
    }
    assert_int_equal(key.insert_count, 10);
    assert_int_equal(key.update_count, 9);
    assert_int_equal(key.side_write_count + key.window_read_count + key.full_read_count + key.removal_count, 0);
    stored_key_free(&key);
    arena_free(&scenario.arena);
}

static void test_recent_duplicates_need_no_history_read(void **) {
    Scenario scenario;
    scenario_start(&scenario, 1, true);
    StoredKey key = {.options = &scenario.options};
    Event events[MAX_RECENT_DIGESTS + 1];
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        events[i] = scenario_make_event(&scenario, i == 2 ? EVENT_DELETE : EVENT_UPSERT, (Instant)i, i % 2 ? "a" : "b");
        stored_key_apply(&key, &events[i], 1, false);
    }
    size_t write_count = key.insert_count + key.update_count + key.side_write_count;
    stored_key_apply(&key, events + 1, MAX_RECENT_DIGESTS, false);
    assert_int_equal(key.window_read_count + key.full_read_count, 0);
    stored_key_apply(&key, events, COUNT_OF(events), false);
    assert_int_equal(key.full_read_count, 1);
    assert_int_equal(key.insert_count + key.update_count + key.side_write_count, write_count);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        assert_int_equal(events[i].outcome, OUTCOME_REPEATED);
    stored_key_free(&key);
    arena_free(&scenario.arena);
}

/* A surrogate key of 0 means no row. */
static void assert_correction(const Correction *correction, Instant start, Instant end, int64_t old_surrogate_key,
                              int64_t new_surrogate_key) {
    assert_true(correction->start == start && correction->end == end);
    assert_int_equal(correction->before ? correction->before->surrogate_key : 0, old_surrogate_key);
    assert_int_equal(correction->after ? correction->after->surrogate_key : 0, new_surrogate_key);
}

static void test_late_events_keep_surrogate_keys_and_record_corrections(void **) {
    Scenario scenario;
    scenario_start(&scenario, 1, true);
    StoredKey key = {.options = &scenario.options};
    Event initial_events[] = {scenario_make_event(&scenario, EVENT_UPSERT, 10, "a"),
                              scenario_make_event(&scenario, EVENT_UPSERT, 50, "b")};
    stored_key_apply(&key, initial_events, 2, true);

    Event boundary_moving_event = scenario_make_event(&scenario, EVENT_UPSERT, 40, "b");
    stored_key_apply(&key, &boundary_moving_event, 1, false);
    assert_true(key.row_count == 2 && key.rows[1].surrogate_key == 2 && key.rows[1].start == 40 &&
                key.correction_count == 1);
    assert_correction(&key.corrections[0], 40, 50, 1, 2);

    Event splitting_event = scenario_make_event(&scenario, EVENT_UPSERT, 45, "c");
    stored_key_apply(&key, &splitting_event, 1, false);
    assert_true(key.row_count == 4 && key.rows[1].surrogate_key == 2 && key.correction_count == 2);
    assert_correction(&key.corrections[0], 45, 50, 2, 3);
    assert_correction(&key.corrections[1], 50, INSTANT_INFINITY, 2, 4);

    Event merging_event = scenario_make_event(&scenario, EVENT_UPSERT, 45, "b");
    stored_key_apply(&key, &merging_event, 1, false);
    assert_true(key.row_count == 2 && key.rows[1].surrogate_key == 2 && key.correction_count == 2);
    assert_correction(&key.corrections[0], 45, 50, 3, 2);
    assert_correction(&key.corrections[1], 50, INSTANT_INFINITY, 4, 2);
    stored_key_free(&key);
    arena_free(&scenario.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_flat_events_match_the_reference_model),
        cmocka_unit_test(test_rows_do_not_depend_on_batches_or_the_cache),
        cmocka_unit_test(test_inherited_rows_are_preserved_for_any_batches),
        cmocka_unit_test(test_rereading_a_topic_does_not_change_inherited_rows),
        cmocka_unit_test(test_pruning_does_not_affect_later_events),
        cmocka_unit_test(test_replayed_reject_keeps_its_original_order),
        cmocka_unit_test(test_ordinary_change_is_one_insert_and_one_close),
        cmocka_unit_test(test_recent_duplicates_need_no_history_read),
        cmocka_unit_test(test_late_events_keep_surrogate_keys_and_record_corrections),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
