#include "consumer/service/group.h"

#include <stdlib.h>

#include "base/core/thread.h"
#include "consumer/kafka/client.h"
#include "consumer/kafka/topic_list.h"

constexpr int POLL_TIMEOUT_MS = 100;
constexpr int SHUTDOWN_TIMEOUT_MS = 2000;

struct Group {
    Service *service;
    KafkaClient client;
    pthread_t thread;
    atomic_bool is_stopping;
    uint64_t job_generation; /* of the subscription */
    rd_kafka_topic_partition_list_t *subscription;
};

static void assign_jobs(Group *group, const rd_kafka_topic_partition_list_t *assigned) {
    JobList *jobs = &group->service->jobs;
    TopicList topics = {};
    Error ignored;
    bool is_listed = assigned->cnt && !group->is_stopping && topic_list_read(&topics, &group->client, &ignored);
    pthread_mutex_lock(&jobs->lock);
    for (size_t i = 0; i < jobs->count; i++) {
        Job *job = jobs->items[i];
        size_t index = is_listed && job->config->topic ? topic_list_find(&topics, job->config->topic) : topics.count;
        size_t partition_count = index < topics.count ? topics.partition_counts[index] : 0;
        job->is_assigned =
            partition_count && rd_kafka_topic_partition_list_find(assigned, job->config->topic,
                                                                  (int32_t)(job->leader_index % partition_count));
        if (job->is_assigned)
            job_wake(job);
    }
    pthread_mutex_unlock(&jobs->lock);
    arena_free(&topics.arena);
}

/* A subscription starts a rebalance, so it is repeated only if its topics have changed. */
static void update_subscription(Group *group) {
    JobList *jobs = &group->service->jobs;
    pthread_mutex_lock(&jobs->lock);
    if (group->job_generation == jobs->generation || group->service->runtime->options.once) {
        pthread_mutex_unlock(&jobs->lock);
        return;
    }
    group->job_generation = jobs->generation;
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(0);
    bool has_new_topic = false;
    for (size_t i = 0; i < jobs->count; i++) {
        const char *topic = jobs->items[i]->is_follower ? nullptr : jobs->items[i]->config->topic;
        if (!topic || rd_kafka_topic_partition_list_find(topics, topic, RD_KAFKA_PARTITION_UA))
            continue;
        rd_kafka_topic_partition_list_add(topics, topic, RD_KAFKA_PARTITION_UA);
        has_new_topic |= !rd_kafka_topic_partition_list_find(group->subscription, topic, RD_KAFKA_PARTITION_UA);
    }
    pthread_mutex_unlock(&jobs->lock);
    if (!topics->cnt && group->subscription->cnt)
        rd_kafka_unsubscribe(group->client.handle);
    else if (has_new_topic || topics->cnt != group->subscription->cnt)
        rd_kafka_subscribe(group->client.handle, topics);
    rd_kafka_topic_partition_list_destroy(group->subscription);
    group->subscription = topics;
}

/* A revocation releases nothing: the next owner's claim fences this process. */
static void on_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t code, rd_kafka_topic_partition_list_t *partitions,
                         void *context) {
    Group *group = ((KafkaClient *)context)->owner;
    bool is_assignment = code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    rd_kafka_topic_partition_list_t *none = rd_kafka_topic_partition_list_new(0);
    rd_kafka_assign(handle, is_assignment ? none : nullptr);
    assign_jobs(group, is_assignment ? partitions : none);
    rd_kafka_topic_partition_list_destroy(none);
}

static void set_callbacks(rd_kafka_conf_t *conf) {
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
}

static void add_offsets(rd_kafka_topic_partition_list_t *list, Job *job, bool includes_unchanged) {
    pthread_mutex_lock(&job->lock);
    for (size_t i = 0; i < job->config->topic_count; i++) {
        GroupOffsets *topic = &job->group_offsets[i];
        bool is_due = job->status.state != JOB_STANDBY && (topic->has_changed || includes_unchanged);
        for (size_t p = 0; is_due && p < topic->partition_count; p++)
            rd_kafka_topic_partition_list_add(list, job->config->topics[i], (int32_t)p)->offset = topic->offsets[p];
        topic->has_changed = false;
    }
    pthread_mutex_unlock(&job->lock);
}

/* The commit is asynchronous unless `reply_queue` is set. */
static void commit_offsets(Group *group, rd_kafka_queue_t *reply_queue) {
    JobList *jobs = &group->service->jobs;
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(0);
    pthread_mutex_lock(&jobs->lock);
    for (size_t i = 0; i < jobs->count; i++)
        add_offsets(list, jobs->items[i], reply_queue);
    pthread_mutex_unlock(&jobs->lock);
    if (list->cnt && !reply_queue)
        rd_kafka_commit(group->client.handle, list, true);
    else if (list->cnt && !rd_kafka_commit_queue(group->client.handle, list, reply_queue, nullptr, nullptr))
        rd_kafka_event_destroy(rd_kafka_queue_poll(reply_queue, SHUTDOWN_TIMEOUT_MS));
    rd_kafka_topic_partition_list_destroy(list);
}

static void *run_group_loop(void *argument) {
    Group *group = argument;
    for (int64_t committed_at_us = monotonic_now(); !group->is_stopping;) {
        update_subscription(group);
        rd_kafka_message_t *event = rd_kafka_consumer_poll(group->client.handle, POLL_TIMEOUT_MS);
        if (event)
            rd_kafka_message_destroy(event);
        if (monotonic_now() - committed_at_us > SECOND) {
            commit_offsets(group, nullptr);
            committed_at_us = monotonic_now();
        }
    }
    return nullptr;
}

static void free_group(Group *group) {
    kafka_close(&group->client);
    rd_kafka_topic_partition_list_destroy(group->subscription);
    free(group);
}

bool group_start(Service *service, Group **started, Error *error) {
    static const Setting defaults[] = {{"group.id", "tidemark"}, {}};
    static const Setting required[] = {
        {"enable.auto.commit", "false"}, {"partition.assignment.strategy", "roundrobin"}, {}};
    const RunPlan *plan = service->plan;
    bool reads_topic = plan->discovers_topics;
    for (size_t i = 0; i < plan->count && i < plan->first_follower_index; i++)
        reads_topic |= plan->dimensions[i]->source == SOURCE_TOPIC;
    if (*started || !reads_topic)
        return true;
    Group *group = must_calloc(1, sizeof *group);
    *group = (Group){.service = service, .client.owner = group, .subscription = rd_kafka_topic_partition_list_new(0)};
    bool ok = kafka_open(&group->client, service->runtime->config,
                         &(KafkaSetup){RD_KAFKA_CONSUMER, defaults, required, set_callbacks}, error);
    if (ok)
        rd_kafka_poll_set_consumer(group->client.handle);
    if (ok && thread_start(&group->thread, run_group_loop, group, error))
        return (*started = group);
    free_group(group);
    return false;
}

void group_stop(Group *group) {
    if (!group)
        return;
    rd_kafka_t *handle = group->client.handle;
    group->is_stopping = true;
    rd_kafka_queue_t *queue = rd_kafka_queue_get_consumer(handle);
    rd_kafka_queue_yield(queue);
    pthread_join(group->thread, nullptr);
    rd_kafka_queue_t *reply_queue = rd_kafka_queue_new(handle);
    commit_offsets(group, reply_queue);
    rd_kafka_queue_destroy(reply_queue);

    /* Closing blocks indefinitely if the coordinator is down. The process is exiting, so the handle is then leaked. */
    rd_kafka_error_t *close_error = rd_kafka_consumer_close_queue(handle, queue);
    for (int waited_ms = 0; !close_error && !rd_kafka_consumer_closed(handle) && waited_ms < SHUTDOWN_TIMEOUT_MS;
         waited_ms++)
        rd_kafka_event_destroy(rd_kafka_queue_poll(queue, 1));
    rd_kafka_error_destroy(close_error);
    rd_kafka_queue_destroy(queue);
    if (rd_kafka_consumer_closed(handle))
        free_group(group);
}
