/* The rows of tidemark.state_writers: for each writer, the key and a fingerprint of one row that its last commit wrote.
 * scd/store/sentinel.h uses them to detect a truncated or restored table. */
#pragma once

#include "scd/postgres/db.h"

typedef struct {
    size_t writer;
    Bytes key; /* in the format of key_pack */
    const char *fingerprint;
} StoredSentinel;

/* An SQL expression that computes a row's fingerprint, with its binary parameters from $1 on. */
typedef struct {
    const char *sql;
    const Value *parameters;
    size_t parameter_count;
} FingerprintExpression;

[[nodiscard]] bool sentinels_read(Db *db, Arena *arena, int32_t dimension_id, StoredSentinel **sentinels, size_t *count,
                                  Error *error);
/* Sets `is_found` if `quoted_table` has a row that is not newer than the writer's sentinel, by xmin. */
[[nodiscard]] bool sentinels_find_older_row(Db *db, int32_t dimension_id, size_t writer, const char *quoted_table,
                                            bool *is_found, Error *error);

/* Evaluates `expression` and stores it with `key`, in one round trip. Replaces the contents of `fingerprint` with the
 * result. */
[[nodiscard]] bool sentinels_save(Db *db, int32_t dimension_id, size_t writer, Bytes key,
                                  const FingerprintExpression *expression, Buffer *fingerprint, Error *error);
/* Rewrites the writer's row unchanged, to obtain the id of the current subtransaction. */
[[nodiscard]] bool sentinels_touch(Db *db, int32_t dimension_id, size_t writer, uint32_t *xid, Error *error);
[[nodiscard]] bool sentinels_delete(Db *db, int32_t dimension_id, size_t writer, Error *error);
[[nodiscard]] bool sentinels_delete_all(Db *db, int32_t dimension_id, Error *error);

[[nodiscard]] bool sentinels_delete_key(Db *db, int32_t dimension_id, Bytes key, Error *error);
