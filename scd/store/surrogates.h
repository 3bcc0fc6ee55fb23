/* Allocates surrogate keys from the sequence that scd/table/sequence.h has chosen. */
#pragma once

#include "scd/store/write_set.h"

/* Sets the surrogate key of each row that `write_set` inserts. Fails with ERROR_CODE_ROW_COUNT_MISMATCH if the write
 * set relies on the absence of a key, and a gap in the sequence shows an external insert. */
[[nodiscard]] bool surrogates_assign(WriteSet *write_set, Db *db, Error *error);
