/* Reads one key's versions from the table, and derives the deleted periods between and after them. */
#pragma once

#include "consumer/cli/table_inspector.h"

typedef struct {
    bool is_deleted;
    Instant start, end; /* half-open; INSTANT_NONE if the table does not store it, INSTANT_INFINITY if open */
    const char *surrogate_key, *version_number; /* nullptr if the table has no such column */
    const char **values;          /* text or nullptr for each of `Periods.columns`; nullptr for a deleted period */
    const char **previous_values; /* the previous version's values, or nullptr */
} Period;

typedef struct {
    const TableColumn **columns; /* all but the key and the history columns */
    size_t column_count;
    Period *items;
    size_t count;
} Periods;

/* `key` has a text for each key column. `known_at` is INSTANT_NONE for the present rows. The result lives in `arena`.
 */
[[nodiscard]] bool periods_read(Db *db, Arena *arena, const Layout *layout, const char *const *key, Instant known_at,
                                Periods *periods, Error *error);
bool period_has_changed(const Period *period, size_t column);
