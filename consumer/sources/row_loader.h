/* The parts of a load that files and queries share. Rows are read once for validation, if needed, and once to load. */
#pragma once

#include "consumer/sources/snapshot.h"

typedef enum {
    PASS_VALIDATE, /* writes nothing: finds errors that must stop the entire load, and collects a snapshot's keys */
    PASS_LOAD,
} Pass;

typedef struct {
    Ingestor *ingestor;
    Session *session;
    Snapshot *snapshot; /* nullptr unless the source is a snapshot or needs unique keys */
    Instant extract_time;
    uint64_t row_count;
} RowLoader;

/* With `needs_unique_keys`, two different rows for one key are an error. Call row_loader_close also after a failure. */
[[nodiscard]]
bool row_loader_open(RowLoader *loader, Ingestor *ingestor, bool needs_unique_keys, Error *error);
/* For a source with `file_date`: starts the extract of `date`, and its snapshot if it is one. `path` is a file of it.
 */
[[nodiscard]] bool row_loader_start_dated_extract(RowLoader *loader, Instant date, const char *path, Error *error);
/* Stores `extract_time` if it dates the rows, so that a later run refuses an older extract. */
[[nodiscard]] bool row_loader_record_extract_time(RowLoader *loader, Error *error);
void row_loader_close(RowLoader *loader);

/* `change` is nullptr for a row that could not be parsed. Sets `is_unchanged` as snapshot_add_row does. The caller
 * resets the ingestor's arena. */
[[nodiscard]] bool row_loader_validate_row(RowLoader *loader, const Message *message, const Change *change,
                                           bool *is_unchanged, Error *error);
/* Like ingest_row, but only counts a snapshot's unchanged row. */
[[nodiscard]] bool row_loader_load_row(RowLoader *loader, const Message *message, const Change *change,
                                       EventOrigin origin, Error *error);
/* Call it after each row of either pass. Submits batches, and fails once the process is stopping. */
[[nodiscard]]
bool row_loader_finish_row(RowLoader *loader, Error *error);
/* The same while the source is waiting for data. */
[[nodiscard]]
bool row_loader_tick(RowLoader *loader, Error *error);
