/* The main loop of a job's task, and the only recovery path: after any error, the session is closed, and the next one
 * starts from what PostgreSQL has committed. */
#pragma once

#include "consumer/pipeline/job.h"

/* Returns when the source ends, the process stops, or an error is neither ERROR_TRANSIENT nor ERROR_FENCED. The job's
 * state is then JOB_DONE or JOB_FAILED. */
void job_loop_run(Job *job);
