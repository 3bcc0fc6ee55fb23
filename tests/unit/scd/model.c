#include "tests/unit/scd/model.h"

static size_t sort_by_date(const Event *events, size_t count, Event *sorted) {
    size_t sorted_count = 0;
    for (size_t i = 0; i < count; i++) {
        Event event = events[i];
        if (event.kind == EVENT_TOMBSTONE && !sorted_count)
            continue;
        if (event.kind == EVENT_TOMBSTONE)
            event.time = sorted[sorted_count - 1].time;
        size_t index = sorted_count++;
        for (; index > 0 && sorted[index - 1].time > event.time; index--)
            sorted[index] = sorted[index - 1];
        sorted[index] = event;
    }
    return sorted_count;
}

/* The deletes that follow an instant's last upsert take effect at the message timestamp of the first of them. */
static void set_delete_times(Event *events, size_t count) {
    for (size_t first = 0, end; first < count; first = end) {
        Instant time = events[first].time;
        size_t after_upsert = 0;
        for (end = first; end < count && events[end].time == time; end++)
            if (events[end].kind == EVENT_UPSERT)
                after_upsert = end + 1;
        if (!after_upsert || after_upsert == end)
            continue;
        Instant effective_time =
            events[after_upsert].message.timestamp > time ? events[after_upsert].message.timestamp : time + 1;
        for (size_t i = after_upsert; i < end; i++)
            events[i].time = end < count && events[end].time < effective_time ? events[end].time : effective_time;
    }
}

static bool has_same_value(const FoldOptions *options, size_t column, const Value *first, const Value *second) {
    return value_equal(options->columns[column].type, first[column], second[column]);
}

static ModelRow compute_next_row(const FoldOptions *options, const ModelRow *before, const Value *source,
                                 Instant time) {
    ModelRow row = {.start = time, .end = INSTANT_INFINITY};
    for (size_t c = 0; c < options->column_count; c++) {
        const ColumnOptions *column = &options->columns[c];
        row.values[c] = column->behavior == BEHAVIOR_PREVIOUS ? NULL_VALUE : source[column->source_column];
        if (before && column->behavior == BEHAVIOR_FIXED)
            row.values[c] = before->values[c];
        if (before && column->behavior == BEHAVIOR_PREVIOUS)
            row.values[c] = before->values[has_same_value(options, column->source_column, before->values, source)
                                               ? c
                                               : column->previous_value_column];
    }
    return row;
}

static size_t add_row(const FoldOptions *options, ModelRow *rows, size_t count, ModelRow row) {
    ModelRow *last = count && rows[count - 1].end == row.start ? &rows[count - 1] : nullptr;
    for (size_t c = 0; last && c < options->column_count; c++)
        if (options->columns[c].behavior == BEHAVIOR_TRACK && !has_same_value(options, c, last->values, row.values))
            last = nullptr;
    if (!last) {
        rows[count] = row;
        return count + 1;
    }
    last->end = INSTANT_INFINITY;
    for (size_t c = 0; c < options->column_count; c++)
        if (options->columns[c].behavior != BEHAVIOR_CARRY)
            last->values[c] = row.values[c];
    return count;
}

size_t model_compute_rows(const FoldOptions *options, const Event *events, size_t event_count,
                          ModelRow rows[MAX_SCENARIO_EVENTS]) {
    Event sorted[MAX_SCENARIO_EVENTS];
    event_count = sort_by_date(events, event_count, sorted);
    set_delete_times(sorted, event_count);
    Value source[MAX_SCENARIO_COLUMNS];
    size_t count = 0;
    for (const Event *event = sorted; event < sorted + event_count; event++) {
        bool is_live = count && rows[count - 1].end == INSTANT_INFINITY;
        ModelRow before = is_live ? rows[count - 1] : (ModelRow){};
        if (is_live)
            rows[count - 1].end = event->time;
        count -= is_live && before.start == event->time;
        if (event->kind != EVENT_UPSERT)
            continue;
        for (size_t c = 0; c < options->column_count; c++)
            source[c] = event->values[c].size != SIZE_UNCHANGED ? event->values[c] : is_live ? source[c] : NULL_VALUE;
        count =
            add_row(options, rows, count, compute_next_row(options, is_live ? &before : nullptr, source, event->time));
    }
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < options->column_count; c++)
            if (options->columns[c].behavior == BEHAVIOR_OVERWRITE_ALL ||
                options->columns[c].behavior == BEHAVIOR_CURRENT)
                rows[i].values[c] = rows[count - 1].values[c];
    if (options->is_versioned || !count)
        return count;
    rows[0] = rows[count - 1];
    return rows[0].end == INSTANT_INFINITY;
}
