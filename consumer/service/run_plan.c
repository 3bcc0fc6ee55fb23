#include "consumer/service/run_plan.h"

#include <stdlib.h>

#include "base/core/log.h"
#include "consumer/config/patterns.h"

constexpr int64_t DISCOVERY_INTERVAL_US = 500 * MILLISECOND;

static bool looks_up(const DimensionConfig *dimension, const DimensionConfig *ancestor) {
    for (size_t i = 0; i < dimension->spec.lookup_count; i++) {
        const DimensionConfig *parent = config_get_parent(&dimension->spec.lookups[i]);
        if (parent == ancestor || looks_up(parent, ancestor))
            return true;
    }
    return false;
}

static void add_dimension(RunPlan *plan, const DimensionConfig *dimension) {
    if (!run_plan_find(plan, dimension->spec.name))
        arena_append(&plan->arena, plan->dimensions, plan->count, dimension);
}

static void add_followers(RunPlan *plan, const RunOptions *options) {
    const Config *config = plan->config;
    plan->first_follower_index = plan->count;
    for (size_t parent = 0; parent < plan->first_follower_index; parent++)
        for (size_t i = 0; i < config->dimension_count; i++)
            if ((options->once || !config_is_continuous(plan->dimensions[parent])) &&
                looks_up(&config->dimensions[i], plan->dimensions[parent]))
                add_dimension(plan, &config->dimensions[i]);
}

RunPlan *run_plan_new(const Config *config, const char *const *names, size_t name_count, const RunOptions *options,
                      Error *error) {
    RunPlan *plan = must_calloc(1, sizeof *plan);
    *plan = (RunPlan){.config = config,
                      .first_follower_index = SIZE_MAX,
                      .discovers_topics = config->template_count && !name_count && !options->once,
                      .known_topics = json_object(),
                      .reference_count = 1};
    for (size_t i = 0; i < (name_count ? name_count : config->dimension_count); i++) {
        const DimensionConfig *dimension =
            name_count ? config_find_dimension(config, names[i], error) : &config->dimensions[i];
        if (!dimension) {
            run_plan_release(plan);
            return nullptr;
        }
        add_dimension(plan, dimension);
    }
    if (name_count && !options->dry_run)
        add_followers(plan, options);
    return plan;
}

RunPlan *run_plan_retain(RunPlan *plan) {
    plan->reference_count++;
    return plan;
}

void run_plan_release(RunPlan *plan) {
    if (--plan->reference_count)
        return;
    config_free(plan->owned_config);
    json_decref(plan->known_topics);
    arena_free(&plan->arena);
    free(plan);
}

const DimensionConfig *run_plan_find(const RunPlan *plan, const char *name) {
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->dimensions[i]->spec.name, name) == 0)
            return plan->dimensions[i];
    return nullptr;
}

static void add_topic(RunPlan *plan, const char *topic) {
    for (size_t i = 0; i < plan->config->template_count; i++) {
        DimensionConfig *dimension;
        Error error;
        if (!config_match_pattern(plan->config->templates[i], topic, plan->dimensions, plan->count, &plan->arena,
                                  &dimension, &error)) {
            error_add_context(&error, "not loading a new topic");
            log_error(LOG_LEVEL_ERROR, nullptr, &error);
        } else if (dimension) {
            log_line(LOG_LEVEL_INFO, dimension->spec.name, "found the topic \"%s\"", topic);
            add_dimension(plan, dimension);
        }
    }
}

bool run_plan_discover_topics(RunPlan *plan, TopicMonitor *monitor) {
    if (monotonic_now() < plan->next_discovery_at_us)
        return false;
    plan->next_discovery_at_us = monotonic_now() + DISCOVERY_INTERVAL_US;
    size_t previous_count = plan->count, topic_count;
    Arena scratch = {};
    const char **topics;
    Error error;
    if (!monitor_list_topics(monitor, &scratch, &topics, &topic_count, &error))
        log_error(LOG_LEVEL_ERROR, nullptr, &error);
    for (size_t i = 0; i < topic_count; i++) {
        if (json_object_get(plan->known_topics, topics[i]))
            continue;
        json_object_set_new(plan->known_topics, topics[i], json_null());
        add_topic(plan, topics[i]);
    }
    arena_free(&scratch);
    return plan->count > previous_count;
}
