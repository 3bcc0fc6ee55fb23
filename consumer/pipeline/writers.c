#include "consumer/pipeline/writers.h"

#include <stdlib.h>

#include "consumer/pipeline/dry_run.h"
#include "scd/state/lease.h"
#include "scd/state/offsets.h"
#include "scd/store/store_buffers.h"

constexpr size_t MAX_BATCH_OVERSHOOT_BYTES = 8 << 20;

typedef struct {
    Writers *group;
    Task *task;
    Store *store;
    Batch batches[2], *open_batch;
    Batch *submitted_batch;             /* nullptr while the writer is idle; guarded by `Writers.lock` */
    int64_t pending_since_us;           /* when `open_batch` was first found non-empty, or 0 */
    Instant published_watermark;        /* as of its last batch */
    PartitionOffset *submitted_offsets; /* by partition */
    int64_t *committed_offsets;         /* by partition; guarded by `Writers.lock` */
} Writer;

struct Writers {
    Job *job;
    StoreSetup setup;
    Arena arena, stream_arena;
    const char *topic;
    PartitionOffset *read_offsets;
    size_t partition_count;
    const int64_t *initial_end_offsets; /* nullptr unless the stream publishes its watermark */
    WatermarkRange other_topics;
    Instant published_watermark;
    pthread_mutex_t lock;
    TaskCondition state_changed;
    bool is_closing, has_failed; /* guarded by `lock`, as is `error` */
    Error error;
    size_t writer_count;
    Writer writers[];
};

static void publish_commit(Writers *writers, Writer *writer, const Batch *batch, int64_t duration_us) {
    Job *job = writers->job;
    pthread_mutex_lock(&job->lock);
    JobStatus *status = &job->status;
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        status->counts.outcomes[i] += batch->counts.outcomes[i];
    status->counts.missing_value_count += batch->counts.missing_value_count;
    status->batch_count++;
    status->batch_duration_us += duration_us;
    status->last_commit_time = instant_now();
    if (batch->watermark > status->watermark)
        status->watermark = batch->watermark;
    pthread_mutex_unlock(&job->lock);
    for (size_t i = 0; i < batch->partition_count; i++)
        writer->committed_offsets[batch->partitions[i].partition] = batch->partitions[i].offset.next_offset;
}

static void write_batches(void *argument) {
    Writer *writer = argument;
    Writers *writers = writer->group;
    Pool *pool = writers->job->runtime->pool;
    pthread_mutex_lock(&writers->lock);
    while (writer->submitted_batch || !writers->is_closing) {
        Batch *batch = writer->submitted_batch;
        if (!batch) {
            task_condition_wait(&writers->state_changed, &writers->lock, NO_DEADLINE);
            continue;
        }
        pthread_mutex_unlock(&writers->lock);
        Error error;
        int64_t started_at_us = monotonic_now();
        Db *db = pool_acquire(pool, &error);
        bool is_committed = db && store_commit(writer->store, db, batch, &error);
        pool_release(pool, db);
        pthread_mutex_lock(&writers->lock);
        if (is_committed)
            publish_commit(writers, writer, batch, monotonic_now() - started_at_us);
        else if (!writers->has_failed)
            writers->error = error;
        writers->has_failed |= !is_committed;
        batch_clear(batch);
        writer->submitted_batch = nullptr;
        task_condition_broadcast(&writers->state_changed);
    }
    pthread_mutex_unlock(&writers->lock);
}

bool writers_set_layout(Writers *writers, const Layout *layout, Error *error) {
    Pool *pool = writers->job->runtime->pool;
    writers->setup.layout = layout;
    Db *db = pool_acquire(pool, error);
    bool is_prepared = db && store_prepare(db, &writers->setup, error);
    pool_release(pool, db);
    for (size_t i = 0; i < writers->writer_count; i++) {
        store_free(writers->writers[i].store);
        writers->writers[i].store = is_prepared ? store_new(&writers->setup, i) : nullptr;
    }
    return is_prepared;
}

Writers *writers_start(Job *job, const Layout *layout, Error *error) {
    Runtime *runtime = job->runtime;
    size_t count = runtime->options.dry_run ? 1 : layout->state.writer_count;
    Writers *writers = must_calloc(1, sizeof *writers + count * sizeof(Writer));
    *writers = (Writers){.job = job,
                         .topic = "",
                         .published_watermark = layout->state.published_watermark,
                         .lock = PTHREAD_MUTEX_INITIALIZER,

                         .writer_count = count};
    writers->setup = (StoreSetup){
        .cache_budget = &runtime->cache_budget,
        .max_fetch_bytes = runtime->batch_bytes,
        .run_id = job->run.id,
        .sequence_usage = &job->sequence_usage,
        .variable_names = arena_array(&writers->arena, const char *, job->config->variable_count),
        .is_integer_variable = arena_array(&writers->arena, bool, job->config->variable_count),
        .variable_count = job->config->variable_count,
        .stop_after_rejects = job->config->stop_after_rejects,
        .print_dry_run = runtime->options.dry_run ? dry_run_print_changes : nullptr,
    };
    for (size_t i = 0; i < job->config->variable_count; i++) {
        writers->setup.variable_names[i] = job->config->variables[i].name;
        writers->setup.is_integer_variable[i] = job->config->variables[i].is_integer;
    }
    for (Writer *writer = writers->writers; writer < writers->writers + count; writer++) {
        writer->group = writers;
        writer->open_batch = &writer->batches[0];
        writer->published_watermark = writers->published_watermark;
        if (!(writer->task = task_start(write_batches, writer, error))) {
            writers->writer_count = (size_t)(writer - writers->writers);
            writers_stop(writers);
            return nullptr;
        }
    }
    if (writers_set_layout(writers, layout, error))
        return writers;
    writers_stop(writers);
    return nullptr;
}

void writers_stop(Writers *writers) {
    if (!writers)
        return;
    pthread_mutex_lock(&writers->lock);
    writers->is_closing = true;
    task_condition_broadcast(&writers->state_changed);
    pthread_mutex_unlock(&writers->lock);
    for (Writer *writer = writers->writers; writer < writers->writers + writers->writer_count; writer++) {
        task_join(writer->task);
        store_free(writer->store);
        batch_free(&writer->batches[0]);
        batch_free(&writer->batches[1]);
    }
    arena_free(&writers->arena);
    arena_free(&writers->stream_arena);
    free(writers);
}

void writers_release_buffers(Writers *writers) {
    for (Writer *writer = writers->writers; writer < writers->writers + writers->writer_count; writer++) {
        store_release_buffers(writer->store);
        batch_free(&writer->batches[0]);
        batch_free(&writer->batches[1]);
    }
}

static bool register_partitions(const Writers *writers, Db *db, const int64_t *first_offsets, Error *error) {
    const DimensionState *state = &writers->setup.layout->state;
    bool ok = lease_begin_transaction(db, state, "", error) &&
              offsets_register_partitions(db, state->id, writers->topic, first_offsets, writers->partition_count,
                                          writers->writer_count, error);
    return db_end_transaction(db, ok, error);
}

static bool read_offsets(Writers *writers, Db *db, Error *error) {
    WriterOffset *offsets;
    size_t count;
    if (!offsets_read(db, &writers->stream_arena, writers->setup.layout->state.id, writers->topic, &offsets, &count,
                      error))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t partition = offsets[i].partition, writer = offsets[i].writer;
        if (partition >= writers->partition_count) {
            error_set(
                error, ERROR_FATAL,
                "topic \"%s\" has %zu partitions, but an offset is stored for partition %zu: the topic was recreated",
                writers->topic, writers->partition_count, partition);
            return fail_with_hint(error,
                                  "Run `tidemark offsets set earliest` to read the new topic into this history, or "
                                  "`tidemark reset` to start the history again.");
        }
        /* The slowest writer comes last. */
        writers->read_offsets[partition] = offsets[i].offset;
        /* A dry run has one writer. */
        writers->writers[writers->setup.print_dry_run ? 0 : writer].submitted_offsets[partition] =
            writers->read_offsets[partition];
    }
    return true;
}

bool writers_set_stream(Writers *writers, const char *topic, const int64_t *first_offsets, size_t partition_count,
                        Error *error) {
    Job *job = writers->job;
    Arena *arena = &writers->stream_arena;
    arena_reset(arena);
    writers->topic = arena_strdup(arena, topic);
    writers->initial_end_offsets = nullptr;
    writers->partition_count = partition_count;
    writers->read_offsets = arena_array(arena, PartitionOffset, partition_count);
    for (size_t p = 0; p < partition_count; p++)
        writers->read_offsets[p] =
            (PartitionOffset){.next_offset = first_offsets[p], .last_offset = -1, .max_event_time = INSTANT_NONE};
    for (Writer *writer = writers->writers; writer < writers->writers + writers->writer_count; writer++)
        writer->submitted_offsets = arena_copy(arena, writers->read_offsets, partition_count * sizeof(PartitionOffset));
    if (partition_count && writers->setup.layout->state.id) {
        Db *db = pool_acquire(job->runtime->pool, error);
        bool ok = db && (writers->setup.print_dry_run || register_partitions(writers, db, first_offsets, error)) &&
                  read_offsets(writers, db, error);
        pool_release(job->runtime->pool, db);
        if (!ok)
            return false;
    }
    for (Writer *writer = writers->writers; writer < writers->writers + writers->writer_count; writer++) {
        writer->committed_offsets = arena_array(arena, int64_t, partition_count);
        for (size_t p = 0; p < partition_count; p++)
            writer->committed_offsets[p] = writer->submitted_offsets[p].next_offset;
    }
    return true;
}

void writers_publish_watermarks(Writers *writers, const int64_t *end_offsets, WatermarkRange others) {
    writers->initial_end_offsets =
        arena_copy(&writers->stream_arena, end_offsets, writers->partition_count * sizeof *end_offsets);
    writers->other_topics = others;
}

int64_t writers_get_committed_offset(Writers *writers, int32_t partition) {
    int64_t lowest = INT64_MAX;
    pthread_mutex_lock(&writers->lock);
    for (const Writer *writer = writers->writers; writer < writers->writers + writers->writer_count; writer++)
        lowest = writer->committed_offsets[partition] < lowest ? writer->committed_offsets[partition] : lowest;
    pthread_mutex_unlock(&writers->lock);
    return lowest;
}

PartitionOffset *writers_get_read_offset(Writers *writers, int32_t partition) {
    return &writers->read_offsets[partition];
}

size_t writers_get_count(const Writers *writers) {
    return writers->writer_count;
}

const char *writers_get_stream(const Writers *writers) {
    return writers->topic;
}

Batch *writers_get_open_batch(Writers *writers, size_t writer) {
    return writers->writers[writer].open_batch;
}

bool writers_has_applied(const Writers *writers, size_t writer, const Message *message) {
    return writers->partition_count &&
           message->offset < writers->writers[writer].submitted_offsets[message->partition].next_offset;
}

static bool has_offset_changed(const Writers *writers, const Writer *writer, size_t partition) {
    const PartitionOffset *read = &writers->read_offsets[partition], *submitted = &writer->submitted_offsets[partition];
    return read->next_offset > submitted->next_offset ||
           (read->next_offset == submitted->next_offset && read->is_at_end != submitted->is_at_end);
}

static bool has_pending_work(const Writers *writers, const Writer *writer) {
    const Batch *batch = writer->open_batch;
    bool is_pending = batch->events.size || batch->reject_count || batch->skipped_count || batch->unchanged_rows.count;
    for (size_t p = 0; p < writers->partition_count && !is_pending; p++)
        is_pending = has_offset_changed(writers, writer, p);
    return is_pending;
}

bool writers_has_pending(const Writers *writers) {
    for (size_t i = 0; i < writers->writer_count; i++)
        if (has_pending_work(writers, &writers->writers[i]))
            return true;
    return false;
}

static bool is_full(const Writers *writers, const Batch *batch) {
    const Runtime *runtime = writers->job->runtime;
    return batch_count_events(batch) + batch->reject_count >= (size_t)runtime->config->batch.max_events ||
           arena_get_used_bytes(&batch->arena) >= runtime->batch_bytes;
}

WatermarkRange watermark_range_merge(WatermarkRange first, WatermarkRange second) {
    return (WatermarkRange){first.lowest < second.lowest ? first.lowest : second.lowest,
                            first.highest > second.highest ? first.highest : second.highest,
                            first.is_behind || second.is_behind};
}

WatermarkRange writers_get_watermark_range(const Writers *writers) {
    WatermarkRange range = EMPTY_WATERMARK_RANGE;
    for (size_t p = 0; p < writers->partition_count; p++) {
        const PartitionOffset *read = &writers->read_offsets[p];
        range = watermark_range_merge(range, (WatermarkRange){read->is_at_end ? INSTANT_INFINITY : read->max_event_time,
                                                              read->max_event_time,
                                                              read->next_offset < writers->initial_end_offsets[p]});
    }
    return range;
}

/* Computes `lowest` as tidemark.watermarks would show it if everything that was read were committed. */
static void raise_published_watermark(Writers *writers) {
    if (!writers->initial_end_offsets)
        return;
    WatermarkRange range = watermark_range_merge(writers_get_watermark_range(writers), writers->other_topics);
    Instant lowest = range.lowest < range.highest ? range.lowest : range.highest, now = instant_now();
    if (lowest > writers->published_watermark && !(range.is_behind && writers->published_watermark == INSTANT_NONE))
        writers->published_watermark = lowest < now ? lowest : now;
}

static void submit_batch(Writers *writers, Writer *writer) {
    Batch *batch = writer->open_batch;
    /* The view cannot pass a writer's last commit, whatever the other writers commit in the meantime. */
    batch->published_watermark = writer->published_watermark;
    raise_published_watermark(writers);
    batch->next_published_watermark = writer->published_watermark = writers->published_watermark;
    batch->topic = writers->topic;
    for (size_t p = 0; p < writers->partition_count; p++) {
        if (has_offset_changed(writers, writer, p)) {
            writer->submitted_offsets[p] = writers->read_offsets[p];
            arena_append(&batch->arena, batch->partitions, batch->partition_count,
                         (PartitionProgress){(int32_t)p, writers->read_offsets[p], INSTANT_NONE});
        }
    }
    writer->submitted_batch = batch;
    writer->open_batch = &writer->batches[batch == &writer->batches[0]];
    writer->pending_since_us = 0;
    task_condition_broadcast(&writers->state_changed);
}

/* Returns whether the caller must wait for a writer and call this again. */
static bool submit_ready_batches(Writers *writers, FlushMode mode) {
    int64_t now = monotonic_now(), max_wait_us = writers->job->runtime->config->batch.max_wait_us;
    bool must_wait = false;
    for (Writer *writer = writers->writers; writer < writers->writers + writers->writer_count; writer++) {
        bool is_pending = has_pending_work(writers, writer), is_batch_full = is_full(writers, writer->open_batch);
        if (is_pending && !writer->pending_since_us)
            writer->pending_since_us = now;
        if (is_pending && !writer->submitted_batch &&
            (is_batch_full || mode == FLUSH_ALL || now - writer->pending_since_us >= max_wait_us))
            submit_batch(writers, writer);
        else
            must_wait |= is_pending && is_batch_full;
        must_wait |= mode == FLUSH_ALL && writer->submitted_batch;
    }
    return must_wait;
}

bool writers_flush(Writers *writers, FlushMode mode, Error *error) {
    bool is_needed = mode != FLUSH_FULL;
    for (size_t i = 0; i < writers->writer_count; i++) {
        const Batch *batch = writers->writers[i].open_batch;
        is_needed |= is_full(writers, batch);
        /* A very large message is written before the next is read, so that only one is in memory. */
        if (arena_get_used_bytes(&batch->arena) > writers->job->runtime->batch_bytes + MAX_BATCH_OVERSHOOT_BYTES)
            mode = FLUSH_ALL;
    }
    if (!is_needed)
        return true;
    pthread_mutex_lock(&writers->lock);
    while (!writers->has_failed && submit_ready_batches(writers, mode))
        task_condition_wait(&writers->state_changed, &writers->lock, NO_DEADLINE);
    bool has_failed = writers->has_failed;
    if (has_failed)
        *error = writers->error;
    pthread_mutex_unlock(&writers->lock);
    return !has_failed;
}
