/* The definitions of an open and of a live row, as SQL expressions over a row with the alias t.
 *
 * A row is open if its period has no end, and live if it holds the current state of a key that is not deleted. `db` is
 * used only to quote literals. */
#pragma once

#include "scd/table/layout.h"

/* True if `valid_to` is NULL, or at or after the configured open end. True for every row without that column. */
const char *predicate_build_open(Arena *arena, const Layout *layout);

/* The same test for a `valid_to` that was read, and is not NULL. */
static inline bool predicate_is_open_end(const Layout *layout, Instant end) {
    return end == INSTANT_INFINITY || (layout->open_end != INSTANT_NONE && end >= layout->open_end);
}

/* The exclusive end of the row's period, or infinity if it is open. The table must have `valid_to`. */
const char *predicate_build_period_end(Arena *arena, const Layout *layout);
/* The same for a `valid_to` that was read, and is not NULL. Returns a boundary. */
Instant predicate_read_period_end(const Layout *layout, Value valid_to);
/* Compares the flag of `role`, ROLE_CURRENT or ROLE_DELETED, with its configured text for `value`. The table must have
 * the column. The expression is NULL if the flag is. */
const char *predicate_build_flag(Db *db, Arena *arena, const Layout *layout, Role role, bool value);
/* Returns `condition` combined with a test that the row is not marked as deleted. */
const char *predicate_exclude_deleted(Db *db, Arena *arena, const Layout *layout, const char *condition);
/* Tests the current flag if the table has one, else `valid_to`, else that the key has no later row. */
const char *predicate_build_live(Db *db, Arena *arena, const Layout *layout);

/* False for the rows of an unknown member, whose surrogate key is below 1. */
const char *predicate_build_known_member(Arena *arena, const Layout *layout);
/* False if a key column is NULL. */
const char *predicate_build_complete_key(Arena *arena, const Layout *layout);
