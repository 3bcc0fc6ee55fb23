/* The exceptions to the order of arrival: events that precede the key's newest event. They are replayed rejects, events
 * that were read after those of another partition, and late events of a table without side records. */
#pragma once

#include "scd/fold/fold_state.h"

/* Whether `event` precedes the key's newest event. For a log's event that is not replayed, this is false and
 * log_order_classify decides. */
bool older_events_is_late(const FoldState *fold, const Event *event);
/* Call in a rebuild. Inserts `event` before the key's newest entry, and applies all entries again; if it duplicates an
 * entry, sets OUTCOME_REPEATED instead. Returns the time at which it applies, or INSTANT_NONE if it is ignored. */
[[nodiscard]] Instant older_events_insert(FoldState *fold, Event *event);
