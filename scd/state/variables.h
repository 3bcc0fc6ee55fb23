/* The rows of the view tidemark.variables. progress.h raises their values, and runs_end saves them. A value is an
 * instant or an integer; in both cases, INSTANT_NONE means that there is none. */
#pragma once

#include "scd/postgres/db.h"

typedef struct {
    const char *name;
    const char *integer_field; /* the field that an integer variable tracks; NULL for a date variable */
} VariableKey;

typedef struct {
    int64_t value, saved_value;
    bool is_of_other_field; /* the values are those of another `integer_field` */
} StoredVariable;

/* One complete read of a query, for an integer variable. The times are on one clock. */
typedef struct {
    int64_t start_value;       /* the least value that the read included */
    bool is_explicit_skip;     /* earlier checkpoints no longer apply */
    Instant read_time;         /* not before the read's snapshot was taken */
    Instant uncommitted_since; /* no transaction that the read could not see had started before this */
} VariableCheckpoint;

/* Works on format 1. */
[[nodiscard]] bool variables_read(Db *db, int32_t dimension_id, VariableKey key, StoredVariable *stored, Error *error);
/* Inserts the variable if it is new. */
[[nodiscard]] bool variables_save_start_value(Db *db, int32_t dimension_id, VariableKey key, int64_t start_value,
                                              Error *error);
/* Overwrites both the value and the saved value; INSTANT_NONE clears them. */
[[nodiscard]] bool variables_set_value(Db *db, int32_t dimension_id, VariableKey key, int64_t value, Error *error);

/* Records the variable's current value at `checkpoint->read_time`. */
[[nodiscard]] bool variables_save_checkpoint(Db *db, int32_t dimension_id, const char *name,
                                             const VariableCheckpoint *checkpoint, Error *error);
/* Sets `value` to the least one that a transaction which no read has seen can have taken. */
[[nodiscard]] bool variables_read_oldest_checkpoint(Db *db, int32_t dimension_id, const char *name, int64_t *value,
                                                    Error *error);
