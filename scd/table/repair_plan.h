/* Plans the repair of rows that another tool has written: it removes duplicates, and ends each row where the key's next
 * one starts. It leaves the overlaps of a key that has different rows with one start, because no order follows from
 * those. Planning writes nothing. */
#pragma once

#include "scd/table/layout.h"

typedef struct RepairRow {
    Bytes key; /* packed */
    Value table_oid, ctid;
    Instant start, end; /* as stored; without `valid_from`, `start` is the version number or the surrogate key */
    int64_t surrogate_key, version_number;
    const char *values_digest;
    bool is_current;

    const struct RepairRow *original; /* if set, this row duplicates it, and is removed */
    const struct RepairRow *next;     /* if set, this row is closed where that one starts */
    int64_t new_version_number;
} RepairRow;

typedef struct {
    RepairRow *rows; /* all rows of the keys that may need a repair; by key, and then in order */
    size_t row_count;
    size_t change_count; /* the number of `rows` that change */
    uint64_t digest;     /* of the changes */
} RepairPlan;

[[nodiscard]] bool repair_plan_make(Db *db, Arena *arena, const Layout *layout, RepairPlan *plan, Error *error);

static inline bool repair_row_changes(const RepairRow *row) {
    return row->original || row->next || row->new_version_number != row->version_number;
}

/* Whether the row remains, and has a period. */
static inline bool repair_row_is_version(const RepairRow *row) {
    return !row->original && row->start < row->end;
}
