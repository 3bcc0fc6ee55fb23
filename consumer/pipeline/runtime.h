/* The options and resources that all dimensions of a process share. Thread-safe. */
#pragma once

#include "base/core/semaphore.h"
#include "consumer/config/config.h"
#include "consumer/kafka/monitor.h"
#include "consumer/kafka/reader_pool.h"
#include "scd/postgres/pool.h"
#include "scd/store/cache.h"

/* The options of `tidemark run`. */
typedef struct {
    bool once;
    bool dry_run; /* implies `once` */
    int64_t max_dry_run_events;
    bool allow_deletes;
    bool refreshes_schemas;
    const char *as_of; /* parsed in each dimension's time zone; nullptr means the run's start time */
} RunOptions;

typedef struct {
    const Config *config;
    RunOptions options;
    _Atomic size_t dimension_count; /* that this process runs */
    int64_t liveness_token;
    Pool *pool;
    CacheBudget cache_budget;
    _Atomic size_t batch_bytes; /* the limit on each batch */
    _Atomic size_t queue_bytes; /* the limit on each topic reader's queue */
    /* A dimension holds a permit while it reads its source, which bounds the clients and the batches in memory. */
    Semaphore topic_turns, extract_turns;
    atomic_bool shares_readers; /* there are more dimensions of topics than permits */
    ReaderPool *readers;
    TopicMonitor *monitor;
    atomic_bool is_stopping;
} Runtime;

/* Up to this many dimensions of topics read at once, as do up to this many of files and queries. */
constexpr size_t MAX_CONCURRENT_SOURCES = 8;
/* With more dimensions of topics than that, they take turns with this many clients. */
constexpr size_t SHARED_READER_COUNT = 4;

/* The threads that the tasks of a process may use. */
size_t runtime_compute_thread_limit(const Config *config);
/* Opens no connection. `dimension_count` is as for runtime_divide_resources, with no topic. */
Runtime *runtime_new(const Config *config, size_t dimension_count, const RunOptions *options);
void runtime_free(Runtime *runtime);
/* Divides the `memory` setting and the permits between `dimension_count` dimensions, of which `topic_count` read
 * topics.
 */
void runtime_divide_resources(Runtime *runtime, size_t dimension_count, size_t topic_count);
