/* The row that `unknown_member` adds: its surrogate key is -1, and its natural key is NULL, so that it never collides
 * with a member from the source. */
#pragma once

#include "scd/table/layout.h"

/* Inserts the row unless the table has one with that surrogate key. Call it in a transaction. It needs no claim. */
[[nodiscard]] bool unknown_member_create(Db *db, Arena *scratch, const Layout *layout, Error *error);
