/* Checks the keys of inherited rows, which another tool has written, for defects that loading would make worse. */
#pragma once

#include "scd/table/layout.h"

/* Fails if a key has more than one open row. */
[[nodiscard]] bool inherited_check_open_rows(Db *db, Arena *scratch, const Layout *layout, Error *error);
/* Fails if two natural keys have surrogate keys in the same block of `history.key_multiplier` numbers. */
[[nodiscard]] bool inherited_check_key_multiplier(Db *db, Arena *scratch, const Layout *layout, Error *error);
