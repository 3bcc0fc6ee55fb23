/* One dimension's state in a process. It outlives the dimension's sessions, and other threads read its status. */
#pragma once

#include <pthread.h>

#include "consumer/pipeline/runtime.h"
#include "scd/store/store.h"

typedef enum {
    JOB_STARTING,
    JOB_STANDBY, /* another process owns the dimension */
    JOB_LOADING,
    JOB_WAITING, /* retrying after a transient error */
    JOB_IDLE,    /* between the runs of a query with `every` */
    JOB_DONE,
    JOB_FAILED,
    JOB_STATE_COUNT
} JobState;

extern const char *const JOB_STATE_NAMES[JOB_STATE_COUNT];

static inline bool job_state_is_final(JobState state) {
    return state == JOB_DONE || state == JOB_FAILED;
}

/* Counts cover this process only, since its start. */
typedef struct {
    JobState state;
    EventCounts counts;
    int64_t batch_count, batch_duration_us;
    Instant watermark, last_commit_time;
    int64_t lag;        /* the number of uncommitted messages; -1 if unknown */
    double progress;    /* the fraction of the files that was read; -1 for other sources */
    bool has_caught_up; /* it has committed all messages that its topics had when they were opened */
} JobStatus;

/* A row of tidemark.runs, and the start values of its variables. */
typedef struct {
    int64_t id; /* 0 before run_begin */
    Instant start_time;
    Instant *start_values; /* one for each of the dimension's variables */
    Instant watermark_before, watermark_after;
    EventCounts counts;  /* committed; set when the run ends */
    int64_t duration_us; /* 0 until the job's first run ends */
    bool has_succeeded;
} Run;

/* The committed offsets of one topic, for the consumer group's lag monitors. */
typedef struct {
    int64_t *offsets; /* by partition */
    size_t partition_count;
    bool has_changed;
} GroupOffsets;

/* Only the job's task uses the members before `lock`, except for the constant and atomic ones. */
typedef struct Job {
    Runtime *runtime;
    const DimensionConfig *config;
    struct JobList *siblings; /* all jobs of the process */
    bool is_follower; /* it does not read its source, and only updates its lookups after a selected parent's run */
    atomic_bool is_assigned; /* the consumer group has just assigned the dimension, which permits a forced claim */
    atomic_bool is_stopping;
    atomic_bool is_removed;        /* a reload has stopped it */
    _Atomic uint64_t leader_index; /* as in the newest config */
    Run run;
    Error error; /* set if the state is JOB_FAILED */
    bool has_logged_index_advice;
    size_t compression_ratio;      /* of the topic, with a safety margin; 0 until it is measured */
    int32_t sequence_dimension_id; /* that `sequence_usage` refers to; `reset` creates a new id and sequence */
    SequenceUsage sequence_usage;

    pthread_mutex_t lock; /* guards the following members */
    JobStatus status;
    GroupOffsets *group_offsets; /* one for each of the dimension's topics */
    TaskCondition wakeup;
    bool is_woken;
} Job;

/* Borrows `runtime` and `config`. */
void job_init(Job *job, Runtime *runtime, const DimensionConfig *config);
void job_destroy(Job *job);

/* Waits until job_wake or job_stop is called, or the monotonic `deadline_us` passes. This and job_sleep return false
 * once the job is stopping. */
bool job_wait(Job *job, int64_t deadline_us);
bool job_sleep(Job *job, int64_t duration_us);
/* The interval of a check that each dimension repeats while idle: `min_us`, or longer if the process has so many
 * dimensions that together they would exceed `checks_per_second`. */
int64_t job_scale_interval(const Job *job, int64_t min_us, int64_t checks_per_second);

/* The following functions are thread-safe. */
void job_wake(Job *job);
void job_stop(Job *job);
JobStatus job_get_status(Job *job);
void job_set_state(Job *job, JobState state);
void job_set_backlog(Job *job, int64_t lag, double progress);
