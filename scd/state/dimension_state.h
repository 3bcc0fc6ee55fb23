/* A dimension's row of tidemark.state_dimensions.
 *
 * Conventions of every module in scd/state/: a function that writes must run in the owner's transaction (see lease.h)
 * unless its comment says otherwise, and the strings and arrays that a function returns live in its `arena`. */
#pragma once

#include "scd/postgres/db.h"
#include "scd/spec.h"

/* An unset time is INSTANT_NONE. */
typedef struct {
    int32_t id;         /* 0 if the dimension has never been claimed */
    const char *schema; /* of the dimension's table; set even if `id` is 0 */
    int64_t epoch;      /* incremented by each claim */
    size_t writer_count;
    const char *settings;   /* JSON; NULL before the first load */
    bool has_created_table; /* tidemark created the table; otherwise it adopted it */
    bool has_seen_rows, has_streamed, has_undated_deletes;
    Instant cutover;                  /* events before it do not change adopted rows */
    Instant prune_cutoff;             /* side records before it were pruned */
    Instant snapshot_at;              /* the extract time of the newest snapshot or undated extract */
    Instant oldest_transaction_start; /* in a query's source database, at the last complete read */
    const char *cluster_id;           /* what the stored offsets refer to; NULL if unknown */
    int64_t owner_token;              /* the owner's liveness token; 0 if there is none */
    bool is_owner_alive;
    Instant published_watermark; /* the greatest `lowest` that the view tidemark.watermarks has shown */
    Instant first_message_time;  /* the timestamp of the earliest message of a log */
    bool needs_surrogate_gap;    /* a crash or a failover may have lost commits that advanced the sequence */
    int format_version;          /* 0 if the schema does not exist; below STATE_FORMAT_VERSION only without a claim */
} DimensionState;

/* Read-only. Works on format 1, and before the schema exists. */
[[nodiscard]] bool dimension_state_read(Db *db, Arena *arena, const TableSpec *spec, DimensionState *state,
                                        Error *error);
/* Reads the row into `state` again, and leaves `state` unchanged if there is none. The schema must exist. */
[[nodiscard]] bool dimension_state_refresh(Db *db, Arena *arena, const TableSpec *spec, DimensionState *state,
                                           Error *error);
/* Inserts the row unless it exists, and reads it into `state`. Fails if a dimension of another name has the same table.
 * Needs no claim. */
[[nodiscard]] bool dimension_state_register(Db *db, Arena *arena, const TableSpec *spec, DimensionState *state,
                                            Error *error);

/* Stores `settings`, `created_table`, `has_seen_rows`, `has_streamed` and `cutover`. */
[[nodiscard]] bool dimension_state_save_settings(Db *db, const DimensionState *state, Error *error);
[[nodiscard]] bool dimension_state_save_cluster_id(Db *db, int32_t dimension_id, const char *cluster_id, Error *error);

[[nodiscard]] bool dimension_state_raise_snapshot_time(Db *db, int32_t dimension_id, Instant time, Error *error);
[[nodiscard]] bool dimension_state_lower_first_message_time(Db *db, int32_t dimension_id, Instant time, Error *error);
/* Also deletes the runs that ended before `cutoff`, except the last. */
[[nodiscard]] bool dimension_state_raise_prune_cutoff(Db *db, int32_t dimension_id, Instant cutoff, Error *error);
[[nodiscard]] bool dimension_state_mark_undated_deletes(Db *db, int32_t dimension_id, Error *error);
[[nodiscard]] bool dimension_state_clear_surrogate_gap(Db *db, int32_t dimension_id, Error *error);

/* Stores the error that `tidemark status` shows; NULL clears it. Needs no claim, and does nothing if another
 * transaction has locked the row. */
[[nodiscard]] bool dimension_state_save_error(Db *db, const char *dimension_name, const char *text, Error *error);

/* Deletes all of the dimension's state except its loaded files, and drops its objects in the schema tidemark. */
[[nodiscard]] bool dimension_state_delete(Db *db, int32_t dimension_id, Error *error);
