/* The stored part of what `tidemark status` shows about a dimension. */
#pragma once

#include "scd/postgres/db.h"

/* An unset time is INSTANT_NONE. */
typedef struct {
    const char *run_outcome; /* of the last run, as in tidemark.runs; NULL if there is none */
    Instant run_started_at, run_ended_at;
    const char *last_error; /* or NULL */
    Instant last_error_at;
    Instant watermark;
    int64_t reject_count;
} StoredStatus;

/* Works on format 1. If `dimension_id` is 0, sets an empty status without a query. */
[[nodiscard]] bool status_read_stored(Db *db, Arena *arena, int32_t dimension_id, const char *watermark_variable,
                                      StoredStatus *status, Error *error);
