#include "scd/fold/carried_values.h"

#include <assert.h>

static const CarriedValue *find_carried_value(const LogState *state, size_t column) {
    for (size_t i = 0; i < state->carried_value_count; i++)
        if (state->carried_values[i].column == column)
            return &state->carried_values[i];
    return nullptr;
}

void carried_values_update(FoldState *fold, const Event *event) {
    const FoldOptions *options = fold->options;
    const LogState *state = fold_state_get_log_state(fold);
    if (options->is_versioned || options->stores_side_records ||
        (!event->has_unresolved_values && !state->carried_value_count))
        return;
    CarriedValue *carried = nullptr;
    size_t carried_count = 0, kept_count = 0;
    for (size_t column = options->key_column_count; !event_is_delete(event) && column < options->column_count;
         column++) {
        if (!value_is_unresolved(event->values[column]))
            continue;
        const CarriedValue *stored = find_carried_value(state, column);
        CarriedValue from_previous_event = {.column = column, .time = fold->metadata.max_event_time};
        if (state->cursor_count && !state->cursors->is_superseded)
            from_previous_event.position = state->cursors->position;
        arena_append(fold->context->arena, carried, carried_count, stored ? *stored : from_previous_event);
        kept_count += stored != nullptr;
    }
    bool is_unchanged = kept_count == carried_count && kept_count == state->carried_value_count;
    if (is_unchanged)
        return;
    LogState *edited_state = fold_state_edit_log_state(fold);
    edited_state->carried_values = carried;
    edited_state->carried_value_count = carried_count;
}

static bool is_newer_than(const Event *event, const CarriedValue *carried) {
    if (event->log && log_position_is_comparable(&event->log->position, &carried->position))
        return log_position_compare(&event->log->position, &carried->position) > 0;
    return event->time >= carried->time;
}

void carried_values_apply_late_event(FoldState *fold, const Event *event) {
    Timeline *timeline = &fold->timeline;
    Arena *arena = fold->context->arena;
    size_t carried_count = fold_state_get_log_state(fold)->carried_value_count;
    if (!carried_count || event_is_delete(event) || !version_is_live(timeline_get_last(timeline)))
        return;
    timeline->needs_full_history |= !timeline->source_values;
    Value *values = nullptr;
    for (size_t i = 0; timeline->source_values && i < carried_count; i++) {
        const CarriedValue *carried = &fold_state_get_log_state(fold)->carried_values[i];
        assert(carried);
        size_t column = carried->column;
        if (value_is_unresolved(event->values[column]) || !is_newer_than(event, carried))
            continue;
        if (!values)
            values = arena_copy(arena, timeline->source_values, fold->options->column_count * sizeof *values);
        values[column] = event->values[column];
        fold_state_edit_log_state(fold)->carried_values[i] =
            (CarriedValue){column, event->time, event->log ? event->log->position : (LogPosition){}};
    }
    if (values)
        timeline_upsert(timeline, values, timeline_get_last(timeline)->start, nullptr);
}
