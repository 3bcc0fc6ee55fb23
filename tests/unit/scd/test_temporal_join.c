/* Splitting random versions at random parent periods, and merging the rows again. */
#include "scd/store/temporal_join.h"
#include "tests/unit/scd/assertions.h"

constexpr uint64_t SEED_COUNT = 3000;
constexpr size_t PARENT_PERIOD_COUNT = 6;
constexpr Instant MAX_TIME = 400;

static ColumnTimeline generate_timeline(Scenario *scenario, size_t column) {
    ParentPeriod *periods = arena_array(&scenario->arena, ParentPeriod, PARENT_PERIOD_COUNT);
    Instant time = 0;
    for (size_t i = 0; i < PARENT_PERIOD_COUNT; i++) {
        Instant start = time + 10 * (Instant)scenario_pick(scenario, 2);
        time = start + 5 * (1 + (Instant)scenario_pick(scenario, 12));
        periods[i] = (ParentPeriod){start, time, value_from_int8(&scenario->arena, (int64_t)i)};
    }
    return (ColumnTimeline){column, NULL_VALUE, periods, PARENT_PERIOD_COUNT, true};
}

static Value find_parent(const ColumnTimeline *timeline, Instant time) {
    for (size_t i = 0; i < timeline->period_count; i++)
        if (timeline->periods[i].start <= time && time < timeline->periods[i].end)
            return timeline->periods[i].surrogate_key;
    return NULL_VALUE;
}

static void test_rows_are_the_temporal_join_and_merge_into_the_versions(void **) {
    size_t split_count = 0;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Scenario scenario;
        scenario_start(&scenario, seed, true);
        FoldOptions *options = &scenario.options;
        ColumnTimeline timelines[2];
        for (size_t i = 0; i < COUNT_OF(timelines); i++) {
            size_t column = options->column_count++;
            scenario.columns[column] =
                (ColumnOptions){.behavior = BEHAVIOR_LOOKUP, .type.kind = TYPE_INT8, .source_column = column};
            timelines[i] = generate_timeline(&scenario, column);
        }
        fold_options_compute_derived(options);
        scenario_generate_events(&scenario);
        StoredKey key = {.options = options};
        stored_key_apply(&key, scenario.events, scenario.event_count, true);

        JoinedRows joined = {.options = options, .arena = &scenario.arena, .last_inherited_start = INSTANT_NONE};
        for (size_t i = 0; i < key.row_count; i++)
            temporal_join_add_version(&joined, &key.rows[i], nullptr, timelines, COUNT_OF(timelines));
        split_count += joined.row_count - key.row_count;
        for (Instant time = 0; time < MAX_TIME; time += 5) {
            const Version *row = versions_find_in_force(options, joined.rows, joined.row_count, time);
            assert_int_equal(!row, !versions_find_in_force(options, key.rows, key.row_count, time));
            for (size_t i = 0; row && i < COUNT_OF(timelines); i++)
                assert_true(value_equal((Type){.kind = TYPE_INT8}, row->values[timelines[i].column],
                                        find_parent(&timelines[i], time)));
        }

        KeyHistory merged = {.rows = joined.rows, .row_count = joined.row_count};
        temporal_join_merge_rows(options, &scenario.arena, &merged);
        assert_int_equal(merged.row_count, key.row_count);
        for (size_t i = 0; i < key.row_count; i++)
            assert_true(merged.rows[i].start == key.rows[i].start && merged.rows[i].end == key.rows[i].end);
        stored_key_free(&key);
        arena_free(&scenario.arena);
    }
    assert_true(split_count > SEED_COUNT);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_rows_are_the_temporal_join_and_merge_into_the_versions)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
