/* Helpers for commands that read a dimension's table without a lease. */
#pragma once

#include "scd/table/layout.h"

/* Opens a read-only connection whose time zone is UTC. */
[[nodiscard]]
Db *inspect_connect(const char *conninfo, Error *error);

/* Returns a predicate, never NULL in SQL, that the flag equals `value`. `role` is ROLE_CURRENT or ROLE_DELETED, and the
 * table must have that column. */
const char *inspect_build_flag_test(Db *db, Arena *arena, const Layout *layout, Role role, bool value);
/* Returns the ORDER BY list for the rows of one key. */
const char *inspect_build_order(Arena *arena, const Layout *layout);
/* Formats `boundary` in the type of the table's `valid_from`. */
const char *inspect_format_boundary(Arena *arena, const Layout *layout, Instant boundary);
