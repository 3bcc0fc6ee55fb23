/* The view TABLE_current, and the functions TABLE_as_of and TABLE_known_at. Only objects that tidemark has
 * created are replaced or dropped. Call these functions in a transaction. */
#pragma once

#include "scd/table/layout.h"

/* Creates the objects that are missing or out of date. Loading does not need them, so a failure to create one is not an
 * error; with `should_warn` it is logged. */
[[nodiscard]] bool views_refresh(Db *db, Arena *scratch, const Layout *layout, bool should_warn, Error *error);
[[nodiscard]] bool views_drop(Db *db, Arena *scratch, const char *schema, const char *table, Error *error);
