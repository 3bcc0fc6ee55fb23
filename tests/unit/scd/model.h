/* The reference model for flat records in time order: sorts the full list of events, and applies it in one pass. */
#pragma once

#include "scd/fold/options.h"

constexpr size_t MAX_SCENARIO_COLUMNS = 12;
constexpr size_t MAX_SCENARIO_EVENTS = 24;

typedef struct {
    Instant start, end;
    Value values[MAX_SCENARIO_COLUMNS];
} ModelRow;

/* Returns the number of rows. */
size_t model_compute_rows(const FoldOptions *options, const Event *events, size_t event_count,
                          ModelRow rows[MAX_SCENARIO_EVENTS]);
