/* TOPIC_SOURCE. A dimension reads one topic at a time, in turns. With one topic and a client of its own, its turn does
 * not end. Otherwise a topic that is drained is left to the monitor, which reports when it has new messages. */
#include <stdlib.h>

#include "consumer/sources/source.h"
#include "consumer/sources/topic/lag.h"
#include "consumer/sources/topic/open.h"
#include "consumer/sources/topic/topic_sample.h"

static void wake_job(void *job) {
    job_wake(job);
}

static bool watch_topic(Session *session, TopicProgress *topic, Error *error) {
    topic->watch = (TopicWatch){.topic = topic->name,
                                .next_offsets = topic->next_offsets,
                                .partition_count = topic->partition_count,
                                .notify = wake_job,
                                .context = session->job};
    return monitor_add_watch(session->job->runtime->monitor, &topic->watch, error);
}

/* Reopens the topic until the turn is over. With `only_opens`, reads no message. */
static bool read_topic(Ingestor *ingestor, TopicProgress *topics, size_t index, bool only_opens, Error *error) {
    Session *session = ingest_get_session(ingestor);
    Runtime *runtime = session->job->runtime;
    /* During an outage, each of many dimensions would otherwise wait for its own timeout. */
    bool ok = !runtime->shares_readers || monitor_check_kafka(runtime->monitor, error);
    for (bool needs_reopen = true; ok && needs_reopen && !session_is_stopping(session);) {
        TopicReader reader = {.ingestor = ingestor,
                              .session = session,
                              .topics = topics,
                              .progress = &topics[index],
                              .name = topics[index].name,
                              .barrier_message_time = INSTANT_NONE};
        needs_reopen = false;
        ok = topic_open(&reader, error) &&
             (only_opens || (topic_start_fetching(&reader, error) && topic_consume(&reader, &needs_reopen, error))) &&
             writers_flush(session->writers, FLUSH_ALL, error);
        if (ok)
            topic_save_progress(&reader);
        topic_close(&reader, ok && !needs_reopen);
    }
    return ok;
}

static bool take_turn(Ingestor *ingestor, TopicProgress *topics, size_t index, bool only_opens, Error *error) {
    Session *session = ingest_get_session(ingestor);
    Runtime *runtime = session->job->runtime;
    TopicProgress *topic = &topics[index];
    monitor_remove_watch(runtime->monitor, &topic->watch);
    semaphore_acquire(&runtime->topic_turns);
    bool ok = read_topic(ingestor, topics, index, only_opens, error);
    if (ok && runtime->shares_readers)
        ingest_release_resources(ingestor);
    semaphore_release(&runtime->topic_turns);
    return ok && (!topic->is_drained || runtime->options.once || session_is_stopping(session) ||
                  watch_topic(session, topic, error));
}

static bool is_due(const TopicProgress *topic) {
    return !topic->is_drained || topic->watch.has_changed;
}

static bool is_any_due(const Session *session, const TopicProgress *topics) {
    for (size_t i = 0; i < session->config->topic_count; i++)
        if (is_due(&topics[i]))
            return true;
    return false;
}

static bool wait_for_messages(Session *session, const TopicProgress *topics, Error *error) {
    while (!is_any_due(session, topics) && job_wait(session->job, session_get_next_tick_time(session))) {
        bool is_reachable = monitor_check_kafka(session->job->runtime->monitor, error);
        if (!is_reachable && error->kind != ERROR_TRANSIENT)
            return false;
        session_set_waiting(session, is_reachable ? nullptr : error);
        if (!session_tick(session, error) || !writers_flush(session->writers, FLUSH_ALL, error))
            return false;
    }
    return true;
}

static bool read_topics(Ingestor *ingestor, TopicProgress *topics, Error *error) {
    Session *session = ingest_get_session(ingestor);
    size_t count = session->config->topic_count;
    /* The watermark must not pass a topic that has not been read yet. */
    for (size_t i = 0; count > 1 && i < count; i++)
        if (!take_turn(ingestor, topics, i, true, error))
            return false;
    do {
        for (size_t i = 0; i < count && !ingest_is_limit_reached(ingestor); i++)
            if (is_due(&topics[i]) && !take_turn(ingestor, topics, i, false, error))
                return false;
        if (session_get_options(session)->once)
            return true;
        if (!wait_for_messages(session, topics, error))
            return false;
    } while (!session_is_stopping(session));
    return true;
}

static bool load_topics(Ingestor *ingestor, Error *error) {
    const Session *session = ingest_get_session(ingestor);
    size_t count = session->config->topic_count;
    TopicProgress *topics = must_calloc(count, sizeof *topics);
    for (size_t i = 0; i < count; i++)
        topics[i] = (TopicProgress){.name = session->config->topics[i], .watermarks = EMPTY_WATERMARK_RANGE};
    bool ok = read_topics(ingestor, topics, error);
    for (size_t i = 0; i < count; i++) {
        monitor_remove_watch(session->job->runtime->monitor, &topics[i].watch);
        free(topics[i].next_offsets);
    }
    free(topics);
    return ok;
}

const Source TOPIC_SOURCE = {"messages", load_topics, topic_read_sample};
