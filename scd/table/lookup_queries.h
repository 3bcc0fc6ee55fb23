/* The SQL that compares a lookup column with its parent's table. `db` is used only to quote literals. */
#pragma once

#include "scd/table/layout.h"

/* See Lookup.select_periods. The lookup must have a parent. */
const char *lookup_build_period_query(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup);

/* Selects the keys of the child that may have a wrong value. With `filters_by_parent_key`, it searches only the
 * children of the parent keys in its parameters: an array for each key column, as in a packed key. */
const char *lookup_build_stale_key_query(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup,
                                         bool filters_by_parent_key);
/* Selects up to $1 keys that have a wrong value, each after the total number of such keys. Ignores inherited rows. */
const char *lookup_build_violation_query(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup);
/* Counts the rows that name a parent key, but have no parent row. */
const char *lookup_build_unresolved_count_query(Arena *arena, const Layout *layout, const Lookup *lookup);

/* The predicate of the partial index on a lookup column's unresolved rows. */
const char *lookup_build_unresolved_predicate(Arena *arena, const char *quoted_column);
