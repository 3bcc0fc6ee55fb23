/* The jobs of a process. Only the main thread changes the list, so it alone may read it without the lock. */
#pragma once

#include "consumer/pipeline/job.h"

typedef struct JobList {
    pthread_mutex_t lock; /* while it is held, no job is freed */
    Job **items;
    size_t count;
    uint64_t generation; /* incremented by each change */
} JobList;

void job_list_add(JobList *list, Job *job);
void job_list_remove(JobList *list, size_t index);

/* What the jobs of a dimension have in common. A template has a job for each of its topics. */
typedef struct {
    bool has_jobs; /* if not, the other members are false */
    bool have_ended, have_caught_up, has_failed;
} JobSummary;

/* Thread-safe. Dimensions are matched by name, because a job may be from an earlier config. */
JobSummary job_list_summarize(JobList *list, const DimensionConfig *dimension);
