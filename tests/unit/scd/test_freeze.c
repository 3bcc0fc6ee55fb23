/* Properties of a history that was migrated to other behaviors, or that had a column erased. */
#include "tests/unit/scd/assertions.h"

constexpr uint64_t SEED_COUNT = 5000;

typedef struct {
    ColumnOptions columns[MAX_SCENARIO_COLUMNS];
    FoldOptions options;
    Value replacements[MAX_SCENARIO_COLUMNS];
} Migration;

static bool has_derived_column(const FoldOptions *options, size_t column) {
    return column + 1 < options->column_count && options->columns[column + 1].source_column == column;
}

/* Gives each source column a random behavior, or else erases one of them. */
static void choose_migration(Scenario *scenario, Migration *migration) {
    static const ColumnBehavior BEHAVIORS[] = {BEHAVIOR_OVERWRITE, BEHAVIOR_OVERWRITE_ALL, BEHAVIOR_FIXED,
                                               BEHAVIOR_TRACK,     BEHAVIOR_TRACK,         BEHAVIOR_CARRY};
    const FoldOptions *options = &scenario->options;
    migration->options = *options;
    migration->options.columns = memcpy(migration->columns, scenario->columns, sizeof migration->columns);
    size_t erased_column = scenario_pick(scenario, 3) ? NO_COLUMN : 1;
    for (size_t i = 0; i < options->column_count; i++) {
        ColumnOptions *column = &migration->columns[i];
        migration->replacements[i] = column->source_column == erased_column ? NULL_VALUE : UNCHANGED_VALUE;
        if (i && erased_column == NO_COLUMN && i != options->time_column && !column_is_derived(column) &&
            !has_derived_column(options, i))
            column->behavior = BEHAVIORS[scenario_pick(scenario, options->is_versioned ? COUNT_OF(BEHAVIORS) : 3)];
    }
    fold_options_compute_derived(&migration->options);
}

static void start_scenario(Scenario *scenario, Migration *migration, uint64_t seed) {
    scenario_start(scenario, seed, false);
    scenario_randomize_layout(scenario);
    scenario_generate_events(scenario);
    choose_migration(scenario, migration);
}

static Buffer describe_key(const StoredKey *key) {
    Buffer text = {};
    describe_rows(&text, key, true);
    for (size_t i = 0; i < key->row_count; i++)
        buffer_printf(&text, " #%lld", (long long)key->rows[i].surrogate_key);
    return text;
}

static void rebuild_key(StoredKey *key) {
    Event rebuild = event_make(EVENT_REBUILD, 0, &(Message){});
    key->always_reads_full_history = true;
    stored_key_apply(key, &rebuild, 1, true);
}

/* Some histories are inherited halfway, and some are pruned. */
static void load_history(Scenario *scenario, Migration *migration, StoredKey *key) {
    FoldOptions *options = &scenario->options;
    size_t half = scenario->event_count / 2;
    Instant time = (Instant)scenario_pick(scenario, 300);
    scenario_apply_events(scenario, key, 0, half);
    if (scenario->seed % 5 == 1 && key->row_count && options->time_source == TIME_SOURCE_EVENT) {
        Instant last_boundary = version_get_last_boundary(&key->rows[key->row_count - 1]);
        migration->options.cutover = options->cutover =
            (time > last_boundary ? time : last_boundary) + options->precision_us;
        key->side_row_count = 0;
        stored_key_clear_cache(key);
    }
    scenario_apply_events(scenario, key, half, scenario->event_count);
    Event prune = event_make(EVENT_PRUNE, time, &(Message){});
    if (scenario->seed % 5 == 0 && options->stores_side_records)
        stored_key_apply(key, &prune, 1, true);
}

static void rebuild_keeps_the_rows(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        Migration migration;
        start_scenario(&scenario, &migration, seed);
        StoredKey key = {.options = &scenario.options};
        load_history(&scenario, &migration, &key);
        stored_key_freeze(&key, &migration.options, migration.replacements);
        Buffer expected = describe_key(&key);
        rebuild_key(&key);
        Buffer actual = describe_key(&key);
        assert_same_text(&scenario, &actual, &expected);
        stored_key_free(&key);
        arena_free(&scenario.arena);
    }
}

static void repeated_events_keep_the_rows(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        Migration migration;
        scenario_start(&scenario, seed, false);
        /* A key's only row follows its newest event, even if that is a repeat. */
        if (!scenario.options.is_versioned)
            continue;
        choose_migration(&scenario, &migration);
        scenario.event_count = 1 + scenario_pick(&scenario, MAX_SCENARIO_EVENTS / 2);
        /* Even without a migration, repeated ties can change a previous value, or one that an event omits. */
        bool has_ties = !scenario.columns[1].is_partial;
        for (size_t i = 0; i < scenario.options.column_count; i++)
            has_ties &= !column_is_derived(&scenario.columns[i]);
        for (size_t i = 0; i < scenario.event_count; i++)
            scenario.events[i] = scenario_make_event(&scenario, EVENT_UPSERT,
                                                     (Instant)(has_ties ? scenario_pick(&scenario, 12) : i), nullptr);
        StoredKey key = {.options = &scenario.options};
        scenario_apply_events(&scenario, &key, 0, scenario.event_count);
        stored_key_freeze(&key, &migration.options, migration.replacements);
        Buffer expected = describe_key(&key);
        for (size_t i = 0; migration.replacements[1].size == SIZE_NULL && i < scenario.event_count; i++)
            scenario.events[i].values[1] = NULL_VALUE;
        stored_key_apply(&key, scenario.events, scenario.event_count, true);
        Buffer actual = describe_key(&key);
        assert_same_text(&scenario, &actual, &expected);
        stored_key_free(&key);
        arena_free(&scenario.arena);
    }
}

static void compare_fold_inputs(uint64_t seed) {
    Scenario scenario;
    Migration migration;
    start_scenario(&scenario, &migration, seed);
    StoredKey key = {.options = &scenario.options};
    StoredKey expected_key = {.options = &scenario.options, .always_reads_full_history = true};
    size_t first_count = 1 + scenario_pick(&scenario, scenario.event_count);
    scenario_apply_events(&scenario, &key, 0, first_count);
    stored_key_apply(&expected_key, scenario.events, first_count, true);
    stored_key_freeze(&key, &migration.options, migration.replacements);
    stored_key_freeze(&expected_key, &migration.options, migration.replacements);
    scenario_apply_events(&scenario, &key, first_count, scenario.event_count);
    scenario_apply_events(&scenario, &expected_key, first_count, scenario.event_count);
    assert_same_rows(&scenario, &key, &expected_key);
}

static void later_events_give_the_same_rows_on_every_input(void **) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++)
        compare_fold_inputs(seed);
}

static void late_event_on_a_pinned_boundary_is_not_taken_for_an_edit(void **) {
    compare_fold_inputs(68169);
}

static void window_does_not_take_fixed_values_from_a_frozen_entry(void **) {
    compare_fold_inputs(93425);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rebuild_keeps_the_rows),
                                       cmocka_unit_test(repeated_events_keep_the_rows),
                                       cmocka_unit_test(later_events_give_the_same_rows_on_every_input),
                                       cmocka_unit_test(late_event_on_a_pinned_boundary_is_not_taken_for_an_edit),
                                       cmocka_unit_test(window_does_not_take_fixed_values_from_a_frozen_entry)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
