#include "scd/fold/fold_state.h"

#include <assert.h>

LogState *fold_state_edit_log_state(FoldState *fold) {
    if (fold->edited_log_state)
        return fold->edited_log_state;
    Arena *arena = fold->context->arena;
    const LogState *stored = fold_state_get_log_state(fold);
    assert(stored->cursor_count <= MAX_LOG_CURSORS);
    LogState *state = arena_copy(arena, stored, sizeof *stored);
    state->cursors = arena_alloc(arena, MAX_LOG_CURSORS * sizeof(LogCursor));
    if (stored->cursor_count)
        memcpy(state->cursors, stored->cursors, stored->cursor_count * sizeof(LogCursor));
    state->carried_values =
        arena_copy(arena, stored->carried_values, stored->carried_value_count * sizeof(CarriedValue));
    fold->metadata.log_state = state;
    return fold->edited_log_state = state;
}

Instant fold_state_get_min_event_time(const FoldState *fold) {
    const FoldOptions *options = fold->options;
    const Checkpoint *checkpoint = &fold->checkpoint;
    if (!checkpoint->is_inherited || !options->is_versioned || !options->has_valid_from)
        return checkpoint->min_event_time;
    Instant boundary =
        options->has_valid_to ? version_get_last_boundary(&checkpoint->version) : checkpoint->version.start;
    Instant time = zone_from_local(options->zone, boundary);
    /* A configured cutover can precede the inherited rows. */
    time = time < options->cutover ? time : options->cutover;
    return time > checkpoint->min_event_time ? time : checkpoint->min_event_time;
}

/* qsort is not guaranteed to be stable. `scratch` has space for `count / 2` entries. */
static void merge_sort_entries(HistoryEvent *entries, HistoryEvent *scratch, size_t count) {
    size_t half = count / 2;
    if (!half)
        return;
    merge_sort_entries(entries, scratch, half);
    merge_sort_entries(entries + half, scratch, count - half);
    if (entries[half - 1].time <= entries[half].time)
        return;
    memcpy(scratch, entries, half * sizeof *entries);
    for (size_t left = 0, right = half, output = 0; left < half; output++)
        entries[output] =
            right < count && entries[right].time < scratch[left].time ? entries[right++] : scratch[left++];
}

void fold_state_sort_entries(FoldState *fold) {
    size_t count = fold->entry_count;
    if (count > 1)
        merge_sort_entries(fold->entries, arena_alloc(fold->context->arena, count / 2 * sizeof(HistoryEvent)), count);
}
