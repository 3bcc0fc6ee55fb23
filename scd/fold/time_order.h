/* Orders events by their updated date, and ties by arrival. The new entries are sorted into `fold->entries`, and then
 * all entries are applied, so a late event gives the same rows as if it had arrived in order. */
#pragma once

#include "scd/fold/fold_state.h"

/* For tables where fold_options_orders_by_time is true. Returns false if the latest state is not sufficient. */
[[nodiscard]] bool time_order_apply_events(FoldState *fold, Event *const *events, size_t event_count);
