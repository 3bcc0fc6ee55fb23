/* A file or query that holds every row of the source. Its keys are collected before anything is written, so an invalid
 * snapshot changes nothing. The keys that it lacks are closed after its rows are loaded. */
#pragma once

#include "consumer/pipeline/ingest.h"

typedef struct Snapshot Snapshot;

[[nodiscard]] Snapshot *snapshot_open(Ingestor *ingestor, Instant as_of, Error *error);
/* Accepts nullptr. */
void snapshot_close(Snapshot *snapshot);

/* `change` is nullptr for a row that could not be parsed. Sets `is_unchanged` if the row need not be loaded. */
[[nodiscard]] bool snapshot_add_row(Snapshot *snapshot, const Message *message, const Change *change,
                                    bool *is_unchanged, Error *error);
/* Whether the table's definition has changed since rows were compared with it. If so, call snapshot_restart, and add
 * all rows again. */
bool snapshot_is_stale(const Snapshot *snapshot);
/* Discards the added rows. No row is reported as unchanged afterwards. */
[[nodiscard]] bool snapshot_restart(Snapshot *snapshot, Error *error);
/* Call it after the last key. Fails if a key has two different rows, or if too many keys are absent. */
[[nodiscard]]
bool snapshot_validate(Snapshot *snapshot, Error *error);
/* Counts all unchanged rows as loaded. Call it if the source loads only the other rows. */
void snapshot_count_unchanged_rows(Snapshot *snapshot);
/* For a source that is read again: returns whether the row is unchanged, and if so counts it as loaded. */
bool snapshot_skip_unchanged_row(Snapshot *snapshot, const Message *message, const Change *change);
[[nodiscard]] bool snapshot_close_absent_keys(Snapshot *snapshot, Error *error);
