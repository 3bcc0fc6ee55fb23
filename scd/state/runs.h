/* The rows of the view tidemark.runs. progress.h adds each batch's counts to them. */
#pragma once

#include "scd/event.h"
#include "scd/postgres/db.h"

typedef struct {
    int64_t outcomes[OUTCOME_COUNT];
    int64_t missing_value_count;
} EventCounts;

/* Inserts a run, with the start values that variables_save_start_value has stored. */
[[nodiscard]] bool runs_create(Db *db, int32_t dimension_id, Instant started_at, int64_t *run_id, Error *error);
/* Marks the run as running and the dimension's other unfinished runs as interrupted, and clears its last error. */
[[nodiscard]] bool runs_resume(Db *db, int32_t dimension_id, int64_t run_id, Error *error);
/* `failure_text` is NULL if the run succeeded; only then do the variables' values become their saved values. */
[[nodiscard]] bool runs_end(Db *db, int32_t dimension_id, int64_t run_id, const char *failure_text, Error *error);
/* Locks the run's row until the transaction ends. */
[[nodiscard]] bool runs_lock(Db *db, int64_t run_id, Error *error);

[[nodiscard]] bool runs_check_exists(Db *db, int32_t dimension_id, int64_t run_id, bool *exists, Error *error);
/* Reads the committed counts, and the value of `watermark_variable`. Changes neither if the run does not exist. */
[[nodiscard]] bool runs_read_result(Db *db, int64_t run_id, const char *watermark_variable, EventCounts *counts,
                                    Instant *watermark, Error *error);
