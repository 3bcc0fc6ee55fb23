/* Detects a table that was truncated, or restored without the schema tidemark; the stored offsets would hide that loss.
 *
 * Each commit records a fingerprint of one row that it wrote, the sentinel row, and the writer's next commit checks it
 * first. A user may edit single rows, so a mismatch is an error only if every row is newer than the fingerprint. Call
 * the functions that take a `db` in the owner's transaction. */
#pragma once

#include "scd/table/layout.h"

/* One writer's sentinel row. Set `layout` and `writer`, and zero-initialize the rest. */
typedef struct {
    const Layout *layout;
    size_t writer;
    bool is_loaded, is_stale;
    Buffer key, fingerprint;
} Sentinel;

/* Checks the sentinel rows of all writers. Fails with ERROR_CODE_TABLE_REPLACED on a mismatch. */
[[nodiscard]] bool sentinel_check_all(Db *db, const Layout *layout, Error *error);
/* Like sentinel_check_all, for one writer. Call it before the batch's first write. */
[[nodiscard]] bool sentinel_check(Sentinel *sentinel, Db *db, Error *error);

/* Sets `xid` to the id of the current subtransaction, which becomes the xmin of the rows written in it. */
[[nodiscard]] bool sentinel_read_xid(const Sentinel *sentinel, Db *db, uint32_t *xid, Error *error);
/* Call after rows were written. `written_key` is a key that still has a row; if its `data` is NULL, the sentinel keeps
 * its key. */
void sentinel_mark_stale(Sentinel *sentinel, Bytes written_key);
/* Stores a new fingerprint if the sentinel is stale. Call it after the batch's last write. */
[[nodiscard]] bool sentinel_save(Sentinel *sentinel, Db *db, Error *error);
void sentinel_free(Sentinel *sentinel);
