/* Maintains a job's row of tidemark.runs, and the start and saved values of its variables. */
#pragma once

#include "consumer/pipeline/job.h"
#include "scd/state/variables.h"

typedef struct {
    int64_t current, saved; /* instants or integers; INSTANT_NONE if unset */
    int64_t start;          /* the first that is set of: the override, `saved`, `initial`, and 1753-01-01 or 0 */
    bool is_start_default;
    bool is_of_other_field; /* `current` and `saved` were read from another field than the configured one */
} VariableValues;

static inline VariableKey variable_get_key(const VariableConfig *variable) {
    return (VariableKey){variable->name, variable->is_integer ? variable->field : nullptr};
}

[[nodiscard]] bool variable_read(Db *db, const DimensionState *state, const VariableConfig *variable,
                                 VariableValues *values, Error *error);

/* Begins the job's run, or resumes it after an outage or a takeover. A dry run only reads the variables. */
[[nodiscard]] bool run_begin(Db *db, Job *job, const DimensionState *state, Error *error);
/* `failure` is nullptr if the run succeeded. Only then are its variables saved. */
[[nodiscard]] bool run_end(Db *db, Job *job, const DimensionState *state, const Error *failure, Error *error);
/* Reads the committed counts and watermark into `job->run`. */
[[nodiscard]] bool run_read_result(Db *db, Job *job, Error *error);
/* Stores `failure` for `tidemark status`, if the database is reachable. nullptr clears it. */
void run_record_error(Job *job, const Error *failure);
