/* The order between the jobs of one process: `depends_on`, and the parents of lookups. */
#pragma once

#include "consumer/pipeline/session.h"

/* Waits until each dependency has finished a run or, if it follows a topic, has caught up. Fails if one has failed, or
 * if the process is stopping. */
[[nodiscard]] bool job_order_wait_for_dependencies(Job *job, Error *error);
/* Call it when the session's source has ended. Keeps the lookups up to date until the parents have ended too, the
 * process stops, or `deadline_us` (monotonic) passes. */
[[nodiscard]] bool job_order_follow_parents(Session *session, int64_t deadline_us, Error *error);
/* Runs a job that has `is_follower`: waits for its parents, and then until some owner has updated its lookups. */
[[nodiscard]] bool job_order_update_follower(Job *job, Error *error);
