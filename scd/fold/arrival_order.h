/* Applies events one at a time, in their order of arrival. This serves a database's log, a source without dates, a full
 * snapshot, and a table that stores no side records with which to insert a late event. */
#pragma once

#include "scd/fold/fold_state.h"

/* For tables where fold_options_orders_by_time is false. Returns false if the latest state is not sufficient. */
[[nodiscard]] bool arrival_order_apply_events(FoldState *fold, Event *const *events, size_t event_count);
