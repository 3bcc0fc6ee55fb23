/* Decides what must be stored or cached besides rows and side records, so that a key's next fold resumes from the state
 * in which this one ends. */
#pragma once

#include "scd/fold/fold_state.h"

/* Call when the timeline is final. Sets `result->save_metadata`, and `metadata`, `source_values`, `recent_digests` and
 * `requires_full_history` of `result->history`. */
void key_metadata_update(const FoldState *fold, FoldResult *result);
