/* The digests of the last entry of each of a key's newest MAX_RECENT_DIGESTS instants, newest first. They are cached
 * with the latest state, so that a repeated event is recognized without fetching the key's history. Time order only. */
#pragma once

#include "scd/fold/fold_state.h"

/* Whether the new `entry` is known to repeat a stored one. False proves nothing. */
bool recent_digests_has_entry(const FoldState *fold, const HistoryEvent *entry);
/* Sets `output->recent_digests` from the fold's entries and the input's digests. */
void recent_digests_update(const FoldState *fold, KeyHistory *output);
