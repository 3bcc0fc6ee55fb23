/* Seeded random tables and events. There are few values and instants, so that ties and repeats are common. */
#pragma once

#include "tests/unit/scd/model.h"
#include "tests/unit/scd/stored_key.h"

/* Points into itself, so it must not be copied. */
typedef struct {
    uint64_t seed, draw_count;
    Arena arena;
    ParseOptions parse_options;
    ColumnOptions columns[MAX_SCENARIO_COLUMNS];
    Truncation truncation;
    FoldOptions options;
    Event events[MAX_SCENARIO_EVENTS];
    size_t event_count;
} Scenario;

/* Returns a pseudorandom number in [0, `choice_count`). */
size_t scenario_pick(Scenario *scenario, size_t choice_count);
/* Initializes a table in time order with the default history columns. Its type and column behaviors are random, unless
 * `tracks_all_columns` is set. */
void scenario_start(Scenario *scenario, uint64_t seed, bool tracks_all_columns);
/* Randomizes the order, the history columns, the write strategy and a truncation. */
void scenario_randomize_layout(Scenario *scenario);
/* Fills `scenario->events` with random events. */
void scenario_generate_events(Scenario *scenario);
/* Every source column gets `value`; if that is NULL, a random value. */
Event scenario_make_event(Scenario *scenario, EventKind kind, Instant time, const char *value);
/* Gives the event its own LogEvent, with `position` in the first part unless that is 0. */
LogEvent *scenario_set_log_position(Scenario *scenario, Event *event, uint64_t position, uint64_t transaction);
/* Applies the events in [`first`, `end`) in batches of random size, and clears the cache before some of them. */
void scenario_apply_events(Scenario *scenario, StoredKey *key, size_t first, size_t end);
