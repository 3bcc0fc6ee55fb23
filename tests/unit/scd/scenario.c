#include "tests/unit/scd/scenario.h"

constexpr size_t SOURCE_COLUMN_COUNT = 3;
constexpr size_t INSTANT_COUNT = 30;

static const char LONG_TEXT[] =
    "0123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789"
    "01234567890123456789012345678901234567890123456789";

size_t scenario_pick(Scenario *scenario, size_t choice_count) {
    scenario->draw_count++;
    return XXH3_64bits_withSeed(&scenario->draw_count, sizeof scenario->draw_count, scenario->seed) % choice_count;
}

static size_t add_column(Scenario *scenario, ColumnBehavior behavior, TypeKind kind, size_t source_column,
                         size_t previous_value_column) {
    size_t index = scenario->options.column_count++;
    scenario->columns[index] =
        (ColumnOptions){.behavior = behavior,
                        .type.kind = kind,
                        .source_column = source_column == NO_COLUMN ? index : source_column,
                        .previous_value_column = previous_value_column == NO_COLUMN ? index : previous_value_column};
    return index;
}

void scenario_start(Scenario *scenario, uint64_t seed, bool tracks_all_columns) {
    *scenario = (Scenario){.seed = seed};
    bool is_versioned = tracks_all_columns || scenario_pick(scenario, 3),
         is_partial = !tracks_all_columns && !scenario_pick(scenario, 4);
    scenario->options = (FoldOptions){.columns = scenario->columns,
                                      .key_column_count = 1,
                                      .time_column = NO_COLUMN,
                                      .is_versioned = is_versioned,
                                      .time_source = is_versioned ? TIME_SOURCE_EVENT : TIME_SOURCE_NONE,
                                      .parse_options = &scenario->parse_options,
                                      .precision_us = 1,
                                      .first_start = INSTANT_NONE,
                                      .first_version_number = 1,
                                      .has_valid_from = is_versioned,
                                      .has_valid_to = is_versioned,
                                      .has_current_flag = is_versioned,
                                      .has_version_number = is_versioned,
                                      .cutover = INSTANT_NONE};
    add_column(scenario, BEHAVIOR_KEY, TYPE_TEXT, NO_COLUMN, NO_COLUMN);
    /* An unversioned table uses only the first four. */
    const ColumnBehavior behaviors[] = {BEHAVIOR_OVERWRITE, BEHAVIOR_OVERWRITE, BEHAVIOR_OVERWRITE_ALL, BEHAVIOR_FIXED,
                                        BEHAVIOR_TRACK,     BEHAVIOR_TRACK,     BEHAVIOR_CARRY};
    for (size_t i = 0; i < SOURCE_COLUMN_COUNT; i++) {
        ColumnBehavior behavior = tracks_all_columns || (is_versioned && !i)
                                      ? BEHAVIOR_TRACK
                                      : behaviors[scenario_pick(scenario, is_versioned ? 7 : 4)];
        size_t index = add_column(scenario, behavior, TYPE_TEXT, NO_COLUMN, NO_COLUMN);
        scenario->columns[index].is_partial = is_partial;
        if (tracks_all_columns || (behavior != BEHAVIOR_OVERWRITE && behavior != BEHAVIOR_TRACK) ||
            scenario_pick(scenario, 4))
            continue;
        size_t previous = add_column(scenario, BEHAVIOR_PREVIOUS, TYPE_TEXT, index, index);
        add_column(scenario, behavior == BEHAVIOR_TRACK ? BEHAVIOR_CURRENT : BEHAVIOR_PREVIOUS, TYPE_TEXT, index,
                   previous);
    }
    if (scenario_pick(scenario, 4))
        scenario->options.time_column = add_column(scenario, is_versioned ? BEHAVIOR_CARRY : BEHAVIOR_UPDATED_AT,
                                                   TYPE_TIMESTAMPTZ, NO_COLUMN, NO_COLUMN);
    fold_options_compute_derived(&scenario->options);
}

void scenario_randomize_layout(Scenario *scenario) {
    FoldOptions *options = &scenario->options;
    const Order orders[] = {ORDER_TIME, ORDER_LOG, ORDER_ARRIVAL};
    options->order = orders[scenario_pick(scenario, COUNT_OF(orders))];
    if (options->order != ORDER_TIME)
        options->time_column = NO_COLUMN;
    if (options->order == ORDER_LOG && !scenario_pick(scenario, 4)) {
        scenario->truncation = (Truncation){.time = (Instant)scenario_pick(scenario, INSTANT_COUNT) * 10 + 5,
                                            .max_preceding_time = INSTANT_NONE,
                                            .source_table = ALL_SOURCE_TABLES};
        options->truncations = &scenario->truncation;
        options->truncation_count = 1;
    }
    if (options->is_versioned) {
        options->has_deleted_flag = !scenario_pick(scenario, 4);
        options->has_valid_to = scenario_pick(scenario, 4);
        options->precision_us = scenario_pick(scenario, 3) ? 1 : 40;
        options->first_start = scenario_pick(scenario, 4) ? INSTANT_NONE : -400;
    }
    if (options->is_versioned && options->order != ORDER_TIME && !scenario_pick(scenario, 4)) {
        options->time_source = TIME_SOURCE_NONE;
        options->has_valid_from = options->has_valid_to = false;
        options->precision_us = 1;
        options->first_start = INSTANT_NONE;
    }
    if (!scenario_pick(scenario, 8))
        options->write_strategy = WRITES_INSERT_ONLY;
    fold_options_compute_derived(options);
}

LogEvent *scenario_set_log_position(Scenario *scenario, Event *event, uint64_t position, uint64_t transaction) {
    LogEvent log = {.position = {.parts = {position}, .is_known = position},
                    .transaction = transaction,
                    .source_time = event->kind == EVENT_TOMBSTONE ? INSTANT_NONE : event->time,
                    .message_time = event->time};
    LogEvent *copy = arena_copy(&scenario->arena, &log, sizeof log);
    event->log = copy;
    return copy;
}

Event scenario_make_event(Scenario *scenario, EventKind kind, Instant time, const char *value) {
    /* The long value makes side records share their values. */
    static const char *const texts[] = {"x", "x", "y", "", nullptr, LONG_TEXT};
    const FoldOptions *options = &scenario->options;
    Event event = event_make(kind, time, &(Message){.timestamp = time, .offset = (int64_t)scenario->draw_count++});
    event.values = arena_array(&scenario->arena, Value, options->column_count);
    for (size_t c = 0; c < options->column_count; c++) {
        const ColumnOptions *column = &options->columns[c];
        const char *text = column_is_derived(column) ? nullptr
                           : !c                      ? "key"
                           : value ? value
                                   : texts[scenario_pick(scenario, COUNT_OF(texts) - (scenario->seed % 3 != 0))];
        bool is_toasted = options->order == ORDER_LOG && c == 1 && !scenario_pick(scenario, 5);
        event.values[c] = text ? value_from_cstring(text) : column->is_partial ? UNCHANGED_VALUE : NULL_VALUE;
        if (is_toasted)
            event.values[c] = UNCHANGED_VALUE;
        if (column->type.kind == TYPE_TIMESTAMPTZ)
            event.values[c] = value_from_int8(&scenario->arena, time - POSTGRES_EPOCH);
        event.has_unresolved_values |= event.values[c].size == SIZE_UNCHANGED;
    }
    return event;
}

void scenario_generate_events(Scenario *scenario) {
    Order order = scenario->options.order;
    scenario->event_count = 1 + scenario_pick(scenario, MAX_SCENARIO_EVENTS - 1);
    for (size_t i = 0; i < scenario->event_count; i++) {
        size_t choice = scenario_pick(scenario, 20);
        EventKind kind = choice < 3 ? EVENT_DELETE : choice == 3 ? EVENT_TOMBSTONE : EVENT_UPSERT;
        size_t instant = order == ORDER_TIME && scenario->seed % 2 ? scenario_pick(scenario, INSTANT_COUNT)
                                                                   : i + scenario_pick(scenario, 5);
        Event *event = &scenario->events[i];
        *event = scenario_make_event(scenario, order == ORDER_LOG && choice == 4 ? EVENT_READ : kind,
                                     (Instant)instant * 10, nullptr);
        if (order == ORDER_TIME)
            event->message.timestamp = (Instant)scenario_pick(scenario, 10 * INSTANT_COUNT);
        bool has_position = event->kind != EVENT_READ && kind != EVENT_TOMBSTONE;
        if (order == ORDER_LOG)
            scenario_set_log_position(scenario, event, has_position ? i + 1 : 0, has_position ? 1 + i / 3 : 0);
        if (i && !scenario_pick(scenario, 8))
            *event = scenario->events[scenario_pick(scenario, i)];
    }
}

void scenario_apply_events(Scenario *scenario, StoredKey *key, size_t first, size_t end) {
    while (first < end) {
        size_t count = scenario_pick(scenario, 2) ? 1 : 1 + scenario_pick(scenario, end - first);
        stored_key_apply(key, scenario->events + first, count, !scenario_pick(scenario, 3));
        first += count;
    }
}
