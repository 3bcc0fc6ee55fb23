/* The rows of the view tidemark.rejects: messages that could not be loaded, and messages that were loaded with a
 * missing value. Within a dimension, a reject is unique by its stream, partition and offset. */
#pragma once

#include "scd/event.h"
#include "scd/postgres/db.h"

typedef struct {
    Message message;
    const char *reason, *hint; /* `hint` may be empty */
    bool has_missing_value;
    int64_t event_digest; /* of a file's or a query's row; 0 if its key or time is unknown */
    int64_t key_digest;   /* 0 if the key is unknown */
} Reject;

/* Never 0. */
static inline int64_t reject_get_key_digest(Digest key_digest) {
    return (int64_t)key_digest.low64 | INT64_MIN;
}

/* Identifies an event by its key and time. Never 0. */
static inline int64_t reject_compute_event_digest(Digest key_digest, Instant time) {
    return (int64_t)XXH3_64bits_withSeed(&time, sizeof time, key_digest.low64) | INT64_MIN;
}

/* The numbers of rejects that an insert added, excluding those that were already stored. */
typedef struct {
    int64_t rejected_count, missing_value_count;
} NewRejectCounts;

[[nodiscard]] bool rejects_save(Db *db, int32_t dimension_id, const char *stream, const Reject *rejects, size_t count,
                                NewRejectCounts *new_counts, Error *error);
/* Deletes the reject at the partition and offset of `message`. */
[[nodiscard]] bool rejects_delete_replayed(Db *db, int32_t dimension_id, const char *stream, const Message *message,
                                           Error *error);
/* Deletes the rejects that have one of `event_digests`, the rows that the run `run_id` has loaded from `stream`. Keeps
 * the rejects from the same file, or from the same run of a query. */
[[nodiscard]] bool rejects_delete_corrected(Db *db, int32_t dimension_id, const char *stream, int64_t run_id,
                                            const int64_t *event_digests, size_t count, Error *error);
/* Deletes the bytes and the reasons of all rejects. */
[[nodiscard]] bool rejects_redact_all(Db *db, int32_t dimension_id, Error *error);
/* Needs no claim. */
[[nodiscard]] bool rejects_delete_by_id(Db *db, const int64_t *ids, size_t count, Error *error);

/* A replayed reject that produced no event. */
typedef struct {
    int64_t id;
    const char *reason, *hint; /* the new error if it failed again; NULL if it was skipped, which deletes the reject */
} ReplayResult;

[[nodiscard]] bool rejects_save_replay_results(Db *db, int32_t dimension_id, const ReplayResult *results, size_t count,
                                               Error *error);

[[nodiscard]] bool rejects_read_event_digests(Db *db, Arena *arena, int32_t dimension_id, int64_t **event_digests,
                                              size_t *count, Error *error);
/* Returns the offsets of the messages of `stream` that were not loaded, in ascending order. */
[[nodiscard]] bool rejects_read_offsets(Db *db, Arena *arena, int32_t dimension_id, const char *stream,
                                        int64_t **offsets, size_t *count, Error *error);

typedef struct {
    const char *const *dimension_names;
    size_t dimension_count;
    const int64_t *ids;
    size_t id_count;         /* 0 selects every reject of the dimensions */
    int64_t limit;           /* selects the lowest ids; 0 for no limit */
    bool includes_payload;   /* read each message's key, value and headers */
    bool is_in_source_order; /* sort by dimension, stream, partition and offset; otherwise by id */
} RejectSelection;

/* Its strings and bytes are valid until the callback returns. */
typedef struct {
    int64_t id;
    const char *dimension_name, *stream;
    Message message;
    Instant rejected_at;
    const char *reason, *hint; /* `hint` may be empty */
    bool has_missing_value;
} StoredReject;

typedef bool RejectCallback(void *context, const StoredReject *reject, Error *error);

/* Streams the selected rejects from one snapshot, so `callback` must not use `db`. Sets `match_count` to their number
 * without the limit. After a failure, `db` can only be closed. Works on format 1. */
[[nodiscard]] bool rejects_for_each(Db *db, const RejectSelection *selection, RejectCallback *callback, void *context,
                                    int64_t *match_count, Error *error);
/* Sets `missing_id` to one of the selection's `ids` that its dimensions lack, or to -1. Works on format 1. */
[[nodiscard]] bool rejects_find_missing_id(Db *db, const RejectSelection *selection, int64_t *missing_id, Error *error);
