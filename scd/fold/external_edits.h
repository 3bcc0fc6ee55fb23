/* Users may update or delete rows. The side records then describe rows that the table no longer has, and folding them
 * would undo the edit. This module folds the stored entries alone, and corrects them wherever the result differs from
 * the rows. */
#pragma once

#include "scd/fold/fold_state.h"

/* Call in a rebuild, before any new event is added. Changes `fold->entries` and the checkpoint, and leaves the timeline
 * to be reset. Returns false if a window shows an edit: the correction needs the full history. */
[[nodiscard]] bool external_edits_reconcile(FoldState *fold);
