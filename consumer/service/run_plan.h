/* The dimensions of one version of the config that a process runs. It is reference counted, because a job that a reload
 * does not change keeps its own version. For the main thread only. */
#pragma once

#include <jansson.h>

#include "consumer/pipeline/runtime.h"

typedef struct {
    const Config *config;
    Config *owned_config; /* `config`, if the plan frees it; otherwise nullptr */
    const DimensionConfig **dimensions;
    size_t count;
    size_t first_follower_index; /* see Job.is_follower; SIZE_MAX if there is none */
    bool discovers_topics;
    json_t *known_topics; /* the set of those that were matched against the patterns */
    int64_t next_discovery_at_us;
    Arena arena;
    size_t reference_count;
} RunPlan;

/* Selects the dimensions `names`, or all if `name_count` is 0. If a selected one has an end, adds a follower for each
 * other dimension that looks it up, directly or not. Returns nullptr on failure. */
[[nodiscard]] RunPlan *run_plan_new(const Config *config, const char *const *names, size_t name_count,
                                    const RunOptions *options, Error *error);
RunPlan *run_plan_retain(RunPlan *plan);
void run_plan_release(RunPlan *plan);
/* Returns nullptr if the plan has no dimension `name`. */
const DimensionConfig *run_plan_find(const RunPlan *plan, const char *name);
/* Adds the dimensions that the patterns give for new topics, and returns whether there were any. Logs a topic that
 * cannot have one. */
bool run_plan_discover_topics(RunPlan *plan, TopicMonitor *monitor);
