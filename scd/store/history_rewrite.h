/* Rewrites stored histories outside a batch, with scd/fold/freeze.h. Call these functions in the owner's transaction,
 * while no Store exists. */
#pragma once

#include "scd/table/layout.h"

/* Sets the columns of one key to those of `replacements` that are not SIZE_UNCHANGED, in its rows and side records. */
[[nodiscard]] bool history_rewrite_values(Db *db, const Layout *layout, Bytes key, const Value *replacements,
                                          Error *error);
/* Adapts the side records of every key to the behaviors of `layout`. Changes rows only to mask the columns that
 * `old_layout` does not mask. Both layouts must have the same columns. */
[[nodiscard]] bool history_rewrite_all_keys(Db *db, const Layout *old_layout, const Layout *layout, Error *error);
[[nodiscard]] bool history_delete_side_records(Db *db, const Layout *layout, const Bytes *keys, size_t count,
                                               Error *error);
