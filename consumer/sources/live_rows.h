/* Digests of a table's live rows, read in one scan. They let a snapshot skip its unchanged rows, each of which would
 * otherwise cost an index lookup. They use the caches' memory; the rows that do not fit are omitted. */
#pragma once

#include "consumer/pipeline/session.h"

typedef struct {
    Digest key;
    uint64_t stored_digest;
    int64_t source_digest; /* for the caller; initially 0 */
} LiveRow;

typedef struct LiveRows LiveRows;

/* Whether an upsert that equals its live row is certain to have no effect. */
bool live_rows_is_supported(const Session *session);
/* `from_clause` selects the live rows under the alias t. On failure, `db` must be closed. */
[[nodiscard]] LiveRows *live_rows_read(Session *session, Db *db, const char *from_clause, Error *error);
/* Accepts nullptr. */
void live_rows_free(LiveRows *rows);

/* Returns false if rows were omitted. Otherwise sets `key_count`. */
bool live_rows_count_all_keys(const LiveRows *rows, int64_t *key_count);
/* `key` has a value for each key column. Returns nullptr if the key has no live row, or it was omitted. */
LiveRow *live_rows_find(LiveRows *rows, const Value *key);
/* Whether `upsert`, whose key is that of `row`, would have no effect. Overwrites its values. */
bool live_rows_is_unchanged(LiveRows *rows, const LiveRow *row, Event *upsert);
