/* Properties of the fold on a database's log: tied positions, resent changes and added partitions. */
#include "tests/unit/scd/assertions.h"

constexpr uint64_t SEED_COUNT = 4000;
constexpr size_t MAX_LOG_LENGTH = MAX_SCENARIO_EVENTS / 2;

static void start_log_scenario(Scenario *scenario, uint64_t seed) {
    scenario_start(scenario, seed, seed % 2);
    scenario->options.order = ORDER_LOG;
    scenario->options.time_column = NO_COLUMN;
    fold_options_compute_derived(&scenario->options);
    scenario->event_count = 2 + scenario_pick(scenario, MAX_LOG_LENGTH - 1);
}

/* A delete follows only an upsert, as in a real log. */
static Event *append_change(Scenario *scenario, size_t index, Instant time, bool may_delete) {
    bool is_delete =
        may_delete && index && !event_is_delete(&scenario->events[index - 1]) && !scenario_pick(scenario, 4);
    scenario->events[index] = scenario_make_event(scenario, is_delete ? EVENT_DELETE : EVENT_UPSERT, time, nullptr);
    return &scenario->events[index];
}

/* Appends the events from a random index on a second time, as a restarted connector does. */
static void append_resend(Scenario *scenario) {
    size_t log_length = scenario->event_count;
    for (size_t i = scenario_pick(scenario, log_length); i < log_length; i++)
        scenario->events[scenario->event_count++] = scenario->events[i];
}

/* Applies the scenario's events with increasing positions on one partition, which needs no proof of order. */
static void apply_with_distinct_positions(Scenario *scenario, StoredKey *key) {
    Event *events = arena_copy(&scenario->arena, scenario->events, scenario->event_count * sizeof *events);
    for (size_t i = 0; i < scenario->event_count; i++) {
        scenario_set_log_position(scenario, &events[i], i + 1, events[i].log->transaction);
        events[i].message.partition = 0;
    }
    stored_key_apply(key, events, scenario->event_count, true);
}

static void test_delete_and_insert_with_one_position_apply_once(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        start_log_scenario(&scenario, seed);
        for (size_t i = 0; i < scenario.event_count; i++) {
            const Event *previous = i ? &scenario.events[i - 1] : nullptr;
            if (previous && event_is_delete(previous)) {
                /* SQL Server sends the insert of a deferred update with the delete's position, or a lower one. */
                scenario_set_log_position(&scenario, append_change(&scenario, i, previous->time, false),
                                          previous->log->position.parts[0] - scenario_pick(&scenario, 2),
                                          previous->log->transaction);
            } else {
                scenario_set_log_position(&scenario, append_change(&scenario, i, (Instant)i * 10, true), 10 * (i + 1),
                                          i + 1);
            }
        }
        StoredKey key = {.options = &scenario.options}, expected = key;
        apply_with_distinct_positions(&scenario, &expected);
        size_t log_length = scenario.event_count;
        append_resend(&scenario);
        scenario_apply_events(&scenario, &key, 0, scenario.event_count);
        for (size_t i = log_length; i < scenario.event_count; i++)
            assert_int_equal(scenario.events[i].outcome, OUTCOME_REPEATED);
        assert_same_rows(&scenario, &key, &expected);
    }
}

static void test_changes_of_a_compressed_transaction_all_apply(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        start_log_scenario(&scenario, 2 * seed + 1);
        uint64_t transaction = 1;
        for (size_t i = 0; i < scenario.event_count; i++) {
            transaction += !scenario_pick(&scenario, 3);
            Event *event = append_change(&scenario, i, (Instant)transaction * 100, true);
            if (event->has_unresolved_values)
                event->values[1] = NULL_VALUE;
            LogEvent *log = scenario_set_log_position(&scenario, event, 1, transaction);
            log->position.parts[1] = transaction;
            log->position.may_tie = true;
        }
        StoredKey key = {.options = &scenario.options}, expected = key;
        apply_with_distinct_positions(&scenario, &expected);
        /* A connector resends whole transactions. */
        size_t log_length = scenario.event_count, resend_index = scenario_pick(&scenario, log_length);
        while (resend_index &&
               scenario.events[resend_index - 1].log->transaction == scenario.events[resend_index].log->transaction)
            resend_index--;
        for (size_t i = resend_index; seed % 2 && i < log_length; i++)
            scenario.events[scenario.event_count++] = scenario.events[i];
        scenario_apply_events(&scenario, &key, 0, scenario.event_count);
        assert_same_rows(&scenario, &key, &expected);
    }
}

static void test_added_partition_gives_the_rows_of_log_order(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        start_log_scenario(&scenario, seed);
        if (!scenario.options.stores_side_records)
            scenario.event_count = 0;
        size_t split_index = scenario_pick(&scenario, scenario.event_count + 1);
        for (size_t i = 0; i < scenario.event_count; i++) {
            Event *event = append_change(&scenario, i, (Instant)i * SECOND, true);
            event->message.partition = i >= split_index;
            scenario_set_log_position(&scenario, event, i + 1, i + 1);
        }
        StoredKey key = {.options = &scenario.options}, expected = key;
        apply_with_distinct_positions(&scenario, &expected);

        const Event *log = arena_copy(&scenario.arena, scenario.events, scenario.event_count * sizeof *log);
        for (size_t i = 0, old_index = 0, new_index = split_index; i < scenario.event_count; i++) {
            bool reads_old =
                new_index == scenario.event_count || (old_index < split_index && scenario_pick(&scenario, 2));
            scenario.events[i] = log[reads_old ? old_index++ : new_index++];
        }
        if (scenario.event_count)
            append_resend(&scenario);
        scenario_apply_events(&scenario, &key, 0, scenario.event_count);
        assert_same_rows(&scenario, &key, &expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_delete_and_insert_with_one_position_apply_once),
        cmocka_unit_test(test_changes_of_a_compressed_transaction_all_apply),
        cmocka_unit_test(test_added_partition_gives_the_rows_of_log_order),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
