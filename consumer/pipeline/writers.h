/* A dimension's writer threads. Keys are assigned to writers by hash. Each writer has its own store and offsets, and
 * commits one batch while the caller fills the next. Only one thread may call these functions. After a failure, only
 * writers_stop is valid. */
#pragma once

#include "consumer/pipeline/job.h"

typedef struct Writers Writers;

/* Borrows `layout`. */
[[nodiscard]]
Writers *writers_start(Job *job, const Layout *layout, Error *error);
/* Waits for the submitted batches, and discards the open ones. Accepts nullptr. */
void writers_stop(Writers *writers);
/* Call it after FLUSH_ALL. Clears the caches. */
[[nodiscard]]
bool writers_set_layout(Writers *writers, const Layout *layout, Error *error);

/* Call it after FLUSH_ALL. Sets the stream that the following messages belong to, and loads its stored offsets. A new
 * partition starts at its entry of `first_offsets`. If `partition_count` is 0, no offsets are stored. */
[[nodiscard]]
bool writers_set_stream(Writers *writers, const char *topic, const int64_t *first_offsets, size_t partition_count,
                        Error *error);
/* Makes tidemark.watermarks follow the stream. A first load publishes nothing until it reaches `end_offsets`, because
 * each of its rows could otherwise count as a correction. */
void writers_publish_watermarks(Writers *writers, const int64_t *end_offsets);
/* Returns the partition's read position, which starts at the slowest writer's stored offset. The source advances it
 * after each message, and then calls writers_flush. */
PartitionOffset *writers_get_read_offset(Writers *writers, int32_t partition);

size_t writers_get_count(const Writers *writers);
/* Returns the name that was passed to writers_set_stream. */
const char *writers_get_stream(const Writers *writers);
/* Returns the batch that will be submitted to the writer next. */
Batch *writers_get_open_batch(Writers *writers, size_t writer);
/* Whether the writer has committed this message before. */
bool writers_has_applied(const Writers *writers, size_t writer, const Message *message);

typedef enum {
    FLUSH_FULL, /* submits full batches, and blocks until their writers are free; cheap enough for every message */
    FLUSH_DUE,  /* also submits batches older than `batch.max_wait` to writers that are free */
    FLUSH_ALL,  /* returns when everything is committed */
} FlushMode;

/* Fails with the first error of any writer. */
[[nodiscard]] bool writers_flush(Writers *writers, FlushMode mode, Error *error);
/* Whether an open batch or a read offset remains to be submitted. */
bool writers_has_pending(const Writers *writers);
