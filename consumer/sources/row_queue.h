/* Passes the rows of a file or query to a handler, in order. If the dimension has expressions, it copies the rows and
 * transforms them in batches first. Only the handler may advance the read offset, which therefore never passes a queued
 * row. */
#pragma once

#include "consumer/pipeline/ingest.h"

typedef struct {
    Message message;
    Change change;           /* its `row_schema` is nullptr, or comes from ingest_intern_row_schema */
    const Error *read_error; /* nullptr unless the row is malformed */
} SourceRow;

/* Copies everything that `row` refers to, except its schemas. */
SourceRow *source_row_copy(Arena *arena, const SourceRow *row);

typedef bool RowHandler(void *context, const SourceRow *row, Error *error);

/* Zero-initialize it, except for the first three members. */
typedef struct {
    Ingestor *ingestor;
    RowHandler *handle_row;
    void *context;
    Arena arena;
    SourceRow **rows;
    size_t row_count;
} RowQueue;

/* Adds the metadata columns to `row`. Resets the ingestor's arena if it queues the row. */
[[nodiscard]] bool row_queue_add(RowQueue *queue, SourceRow *row, Error *error);
/* Call it after the last row, before a new schema is interned, and before waiting for the source. */
[[nodiscard]] bool row_queue_flush(RowQueue *queue, Error *error);
/* Discards the queued rows. */
void row_queue_free(RowQueue *queue);
