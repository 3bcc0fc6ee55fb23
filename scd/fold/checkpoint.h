/* Creates a key's stored checkpoint, when its rows are inherited or its entries are pruned. See "Checkpoints and the
 * cutover" in README.md. */
#pragma once

#include "scd/fold/fold_state.h"

/* Whether this is the key's first fold since the table was adopted. That fold always stores a checkpoint, so the key
 * has a row in the side table from then on. */
static inline bool checkpoint_should_inherit(const FoldOptions *options, const KeyHistory *history) {
    return options->cutover != INSTANT_NONE && !history->has_side_records &&
           (options->is_versioned || options->stores_side_records);
}

/* Sets the checkpoint to the key's last row, which marks all its rows as inherited. The key may have no rows. */
void checkpoint_inherit_rows(FoldState *fold);
/* Advances the checkpoint to the last instant before `prune_cutoff` that starts a new boundary, and removes the entries
 * before that instant. Call with the timeline at the checkpoint. Returns whether anything was removed. */
[[nodiscard]] bool checkpoint_prune_entries(FoldState *fold, Instant prune_cutoff);
