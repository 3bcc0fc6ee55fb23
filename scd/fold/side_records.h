/* Converts between a key's entries and their stored form: the rows, plus a side record for each instant whose entries
 * the rows do not imply. The two functions are inverses. */
#pragma once

#include "scd/fold/fold_state.h"

/* Fills `fold->entries`, in time order, with the stored entries from the checkpoint on. */
void side_records_reconstruct_entries(FoldState *fold);
/* Call when the timeline is final. Lists in `result` the side records to add, replace and remove. Returns false if the
 * latest state is not sufficient. */
[[nodiscard]] bool side_records_derive_changes(const FoldState *fold, FoldResult *result);
