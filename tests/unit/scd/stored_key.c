#include "tests/unit/scd/stored_key.h"

#include <setjmp.h>
#include <stdarg.h>

#undef fail
#include <cmocka.h>

#include "scd/fold/fold.h"
#include "scd/fold/freeze.h"
#include "scd/fold/window.h"
#include "scd/store/side.h"
#include "scd/store/side_changes.h"

/* Loses the boundaries for which the table has no column, as a real fetch does. */
static Version *read_rows(StoredKey *key) {
    const FoldOptions *options = key->options;
    Version *rows = arena_copy(&key->arena, key->rows, key->row_count * sizeof *rows);
    for (size_t i = key->row_count; i-- > 0;) {
        bool is_open = rows[i].end == INSTANT_INFINITY || (!options->has_valid_to && !options->has_current_flag);
        rows[i].values = arena_copy(&key->arena, rows[i].values, options->column_count * sizeof(Value));
        rows[i].tracked_digest = compute_tracked_digest(options, rows[i].values, &key->scratch);
        if (!options->has_valid_from)
            rows[i].start = options->is_versioned ? 2 * rows[i].version_number : 0;
        if (!options->has_valid_to)
            rows[i].end = i + 1 < key->row_count ? rows[i + 1].start
                          : is_open              ? INSTANT_INFINITY
                                                 : rows[i].start + options->precision_us;
    }
    return rows;
}

/* `window` is NULL unless `history` is one. */
static KeyHistory decode_history(StoredKey *key, KeyHistory history, size_t first_row, size_t first_record,
                                 const Window *window) {
    size_t end_row = window
                         ? versions_count_started(key->rows, key->row_count, window->limit) + WINDOW_TRAILING_ROW_COUNT
                         : key->row_count;
    history.rows = read_rows(key) + first_row;
    history.row_count = (end_row < key->row_count ? end_row : key->row_count) - first_row;
    history.metadata = EMPTY_METADATA;
    if (window)
        window_detect_end(*window, &history);
    for (size_t i = 0; i < key->side_row_count; i++) {
        int64_t slot = key->side_rows[i].slot;
        if (history.has_window_end && slot >= history_get_last_row(&history)->end)
            break;
        bool is_selected = i >= first_record || (history.is_window && slot_has_shared_values(slot));
        history.has_side_records |= is_selected;
        Error error;
        if (is_selected && (history.is_complete || (slot != SLOT_CHECKPOINT && !slot_has_shared_values(slot))))
            assert_true(side_decode(key->options, &key->arena, slot, key->side_rows[i].payload, &history, &error));
    }
    history_compute_derived_fields(key->options, &history, &key->arena, &key->scratch);
    return history;
}

static KeyHistory read_latest_state(StoredKey *key) {
    return decode_history(key, (KeyHistory){}, key->row_count ? key->row_count - 1 : 0,
                          key->side_row_count < 2 ? 0 : key->side_row_count - 2, nullptr);
}

static KeyHistory read_window(StoredKey *key, Window window) {
    Instant start = window.start;
    size_t first_row = 0, first_record = 0;
    while (first_row + 1 < key->row_count &&
           key->rows[first_row + 1].start < boundary_from_instant(key->options, start))
        first_row++;
    while (first_record < key->side_row_count &&
           (key->side_rows[first_record].slot <= LAST_SHARED_VALUES_SLOT ||
            (first_record + 1 < key->side_row_count && key->side_rows[first_record + 1].slot < start)))
        first_record++;
    key->window_read_count++;
    return decode_history(key, (KeyHistory){.is_complete = true, .is_window = true, .window_start = start}, first_row,
                          first_record, &window);
}

KeyHistory stored_key_read_full_history(StoredKey *key) {
    key->full_read_count++;
    return decode_history(key, (KeyHistory){.is_complete = true}, 0, 0, nullptr);
}

static void write_side_record(void *context, SideRecordAction action, int64_t slot, Bytes payload) {
    StoredKey *key = context;
    size_t index = 0;
    while (index < key->side_row_count && key->side_rows[index].slot < slot)
        index++;
    SideRow *row = &key->side_rows[index];
    bool exists = index < key->side_row_count && row->slot == slot;
    assert_false(exists ? action == SIDE_RECORD_ADD : action == SIDE_RECORD_REMOVE);
    if (action == SIDE_RECORD_REMOVE) {
        memmove(row, row + 1, (--key->side_row_count - index) * sizeof *row);
    } else if (!exists || action == SIDE_RECORD_REPLACE) {
        if (!exists)
            memmove(row + 1, row, (key->side_row_count++ - index) * sizeof *row);
        *row = (SideRow){slot, {arena_copy(&key->arena, payload.data, payload.size), payload.size}};
    }
    key->side_write_count++;
}

static void write_rows(StoredKey *key, const KeyHistory *history, const FoldResult *result) {
    size_t count = result->history.row_count;
    size_t later_count =
        history->has_window_end
            ? key->row_count - versions_count_started(key->rows, key->row_count, history_get_last_row(history)->start)
            : 0;
    size_t first_index = key->row_count - later_count - history->row_count;
    Diff diff = diff_rows(key->options, &key->arena, history, (Version *)result->history.rows, count);
    if (result->is_full_rebuild && key->options->is_versioned)
        diff_corrections(&key->arena, history, count, INSTANT_NONE, &diff);
    key->correction_count = diff.correction_count;
    for (size_t i = 0; i < diff.correction_count; i++)
        key->corrections[i] = diff.corrections[i];
    const Version *old_rows = arena_copy(&key->arena, key->rows, key->row_count * sizeof *old_rows);
    for (size_t i = 0; i < count; i++) {
        const RowChange *change = &diff.rows[i];
        if (change->action == ROW_INSERT)
            change->version->surrogate_key = ++key->last_surrogate_key;
        bool is_written = change->action == ROW_INSERT || change->action == ROW_REWRITE;
        key->rows[first_index + i] =
            is_written ? *change->version : old_rows[first_index + (size_t)(change->stored - history->rows)];
        if (change->action == ROW_CLOSE)
            key->rows[first_index + i].end = change->version->end;
        assert_non_null(key->rows[first_index + i].values);
        key->insert_count += change->action == ROW_INSERT;
        key->update_count += change->action == ROW_CLOSE || change->action == ROW_REWRITE;
    }
    key->removal_count += diff.row_count - count;
    for (size_t i = 0; i < later_count; i++)
        key->rows[first_index + count + i] = old_rows[key->row_count - later_count + i];
    key->row_count = first_index + count + later_count;
}

void stored_key_apply(StoredKey *key, Event *events, size_t count, bool clears_cache) {
    if (clears_cache || !key->cache) {
        cache_free(key->cache);
        key->budget.max_bytes = SIZE_MAX;
        key->cache = cache_new(key->options, &key->budget, false);
    }
    Event **batch = arena_array(&key->arena, Event *, count);
    bool has_unresolved_values = false;
    for (size_t i = 0; i < count; i++) {
        batch[i] = &events[i];
        has_unresolved_values |= events[i].has_unresolved_values;
    }
    FoldContext context = {key->options, &key->arena, &key->scratch, 1000};
    Digest digest = {};
    KeyHistory history;
    FoldResult result;
    if (!cache_get(key->cache, digest, &key->arena, &history) || (has_unresolved_values && !key->options->needs_values))
        history = read_latest_state(key);
    bool is_folded = !key->always_reads_full_history && fold_key(&context, &history, batch, count, &result);
    KeyHistory latest = history;
    Window window = is_folded || key->always_reads_full_history ? (Window){.start = INSTANT_NONE}
                                                                : window_choose(key->options, &history, batch, count);
    while (!is_folded && window.start != INSTANT_NONE) {
        history = read_window(key, window);
        is_folded = window_fold(&context, window, &history, batch, count, &result);
        window = (Window){history.has_window_end ? window.start : INSTANT_NONE, INSTANT_INFINITY};
    }
    if (!is_folded) {
        history = stored_key_read_full_history(key);
        assert_true(fold_key(&context, &history, batch, count, &result));
    }
    write_rows(key, &history, &result);
    side_changes_emit(&(SideChangeSink){key->options, &key->scratch, write_side_record, key}, &history, &result, false);
    key->bounded_fold_count += history.has_window_end;
    latest = history.has_window_end ? window_update_latest_state(&latest, &result) : result.history;
    LatestState latest_state = latest_state_from_history(&latest);
    cache_put(key->cache, digest, &latest_state);
}

void stored_key_freeze(StoredKey *key, const FoldOptions *options, const Value *replacements) {
    KeyHistory history = stored_key_read_full_history(key);
    FoldResult result;
    freeze_history(&(FoldContext){options, &key->arena, &key->scratch, 1000}, key->options, &history,
                   value_mapper_from_replacements(replacements), &result);
    key->options = options;
    key->side_row_count = 0;
    history.has_side_records = false;
    for (size_t i = 0; i < key->row_count; i++)
        key->rows[i].values = result.history.rows[i].values;
    side_changes_emit(&(SideChangeSink){options, &key->scratch, write_side_record, key}, &history, &result, false);
    stored_key_clear_cache(key);
}

void stored_key_clear_cache(StoredKey *key) {
    cache_free(key->cache);
    key->cache = nullptr;
}

void stored_key_free(StoredKey *key) {
    cache_free(key->cache);
    arena_free(&key->arena);
    buffer_free(&key->scratch);
}
