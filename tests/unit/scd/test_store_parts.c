#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "scd/store/cache.h"
#include "scd/store/side.h"
#include "scd/store/sort.h"
#include "tests/unit/scd/scenario.h"

#undef fail
#include <cmocka.h>

static Digest compute_key_digest(int64_t number) {
    return XXH3_128bits(&number, sizeof number);
}

static void test_full_cache_respects_budget_and_returns_correct_entries(void **) {
    enum { KEY_COUNT = 50000 };
    Scenario scenario;
    scenario_start(&scenario, 1, true);
    CacheBudget budget = {.max_bytes = 1 << 20};
    Cache *cache = cache_new(&scenario.options, &budget, true);
    for (int64_t key = 0; key < KEY_COUNT; key++) {
        Version row = {.end = INSTANT_INFINITY, .surrogate_key = key};
        cache_put(cache, compute_key_digest(key), &(LatestState){.last_row = &row, .metadata = EMPTY_METADATA});
    }
    assert_in_range(budget.used_bytes, budget.max_bytes / 2, budget.max_bytes + budget.max_bytes / 16);
    size_t hit_count = 0, known_absent_count = 0;
    for (int64_t key = 0; key < KEY_COUNT; key++) {
        KeyHistory history;
        if (cache_get(cache, compute_key_digest(key), &scenario.arena, &history)) {
            assert_true(history.row_count == 1 && history.rows->surrogate_key == key);
            hit_count++;
        }
        known_absent_count += cache_get(cache, compute_key_digest(KEY_COUNT + key), &scenario.arena, &history) &&
                              history.is_complete && !history.row_count;
    }
    assert_in_range(hit_count, 1000, KEY_COUNT / 2);
    assert_true(known_absent_count > (size_t)KEY_COUNT / 10 * 9);
    cache_free(cache);
    assert_int_equal(budget.used_bytes, 0);
    arena_free(&scenario.arena);
}

static void test_sort_groups_keys_and_preserves_arrival_order(void **) {
    enum { EVENT_COUNT = 3000 };
    Scenario scenario;
    scenario_start(&scenario, 2, true);
    Event *events = arena_array(&scenario.arena, Event, EVENT_COUNT), *sorted[EVENT_COUNT];
    Buffer scratch = {};
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        const char *formats[] = {"%zu", "a long common prefix of keys %zu", "%zu and a long suffix"};
        size_t format_index = scenario_pick(&scenario, COUNT_OF(formats));
        char text[64];
        snprintf(text, sizeof text, formats[format_index], scenario_pick(&scenario, 150));
        Value key = value_from_cstring(text);
        scratch.size = 0;
        key_pack(&scenario.options, &key, &scratch);
        events[i] = (Event){.key = {arena_copy(&scenario.arena, scratch.data, scratch.size), scratch.size},
                            .key_digest = XXH3_128bits(scratch.data, scratch.size)};
        sorted[i] = &events[i];
    }
    events_sort(sorted, EVENT_COUNT, &scratch);
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        size_t next = i + 1;
        while (next < EVENT_COUNT && !digest_equal(sorted[next]->key_digest, sorted[i]->key_digest))
            next++;
        assert_true(next == EVENT_COUNT || (next == i + 1 && sorted[i] < sorted[next]));
    }
    buffer_free(&scratch);
    arena_free(&scenario.arena);
}

static const ColumnOptions WIDENED_COLUMNS[] = {{.behavior = BEHAVIOR_KEY, .type.kind = TYPE_INT8},
                                                {.behavior = BEHAVIOR_TRACK, .type.kind = TYPE_TEXT},
                                                {.behavior = BEHAVIOR_TRACK, .type.kind = TYPE_INT8},
                                                {.behavior = BEHAVIOR_TRACK, .type.kind = TYPE_TEXT}};

/* Format version 1, written when the table had three columns and its integers were narrower. */
static const uint8_t FORMAT_1_SIDE_RECORD[] = {0, 0, 3, 2, 0, 0, 0, 4, 0, 0, 0, 7, 7, 255, 255, 255, 254,
                                               1, 0, 0, 0, 2, 1, 0, 2, 0, 0, 0, 0, 0, 0,   0,   9};
static const uint8_t FORMAT_1_METADATA[] = {0, 0, 0, 3, 3, 17, 0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 1, 0};

static void test_format_1_records_decode_after_columns_are_added_and_widened(void **) {
    Arena arena = {};
    Error error;
    FoldOptions options = {.columns = WIDENED_COLUMNS,
                           .column_count = COUNT_OF(WIDENED_COLUMNS),
                           .key_column_count = 1,
                           .order = ORDER_LOG,
                           .precision_us = 1,
                           .parse_options = &(ParseOptions){}};
    KeyHistory history = {.metadata = EMPTY_METADATA};
    assert_true(
        side_decode(&options, &arena, 5, (Bytes){FORMAT_1_SIDE_RECORD, sizeof FORMAT_1_SIDE_RECORD}, &history, &error));
    assert_true(history.side_record_count == 1 && history.side_records->count == 2);
    const HistoryEvent *entries = history.side_records->entries;
    const Value *values = entries[0].values;
    assert_true(values[0].size == 8 && value_get_integer(values[0]) == 7 && values[1].size == SIZE_UNCHANGED);
    assert_true(values[2].size == 8 && value_get_integer(values[2]) == 256 && values[3].size == SIZE_NULL);
    assert_true(entries[1].kind == HISTORY_UNDATED_DELETE && entries[1].time == 5 && entries[1].message_time == 9);

    assert_true(side_decode(&options, &arena, SLOT_METADATA, (Bytes){FORMAT_1_METADATA, sizeof FORMAT_1_METADATA},
                            &history, &error));
    const KeyMetadata *metadata = &history.metadata;
    const LogState *state = metadata->log_state;
    assert_true(metadata->generation == 3 && metadata->max_event_time == 5);
    assert_true(state->max_source_time == 5 && state->last_snapshot_time == INSTANT_NONE && state->cursor_count == 1);
    assert_true(state->cursors->is_after_delete && state->cursors->position.parts[0] == 256);

    for (size_t size = 1; size < 24; size++)
        assert_false(side_decode(&options, &arena, 6, (Bytes){FORMAT_1_SIDE_RECORD, size}, &history, &error));
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_full_cache_respects_budget_and_returns_correct_entries),
        cmocka_unit_test(test_sort_groups_keys_and_preserves_arrival_order),
        cmocka_unit_test(test_format_1_records_decode_after_columns_are_added_and_widened),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
