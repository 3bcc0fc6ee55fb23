/* Writes the parts of a commit other than rows: rejects, offsets, variables and counts. Call these functions in the
 * batch's transaction. */
#pragma once

#include "scd/store/store.h"

/* Deletes the rejects that `batch` replays. Call it before the events are applied. */
[[nodiscard]] bool commit_metadata_remove_replayed(const Store *store, Db *db, Batch *batch, Error *error);
/* Call after the events are applied. Sets `batch->counts` and the watermarks; a dry run does only that. */
[[nodiscard]] bool commit_metadata_write(Store *store, Db *db, Batch *batch, Error *error);
