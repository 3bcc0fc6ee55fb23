
#include "consumer/sources/topic/topic.h"
#include "consumer/kafka/admin.h"

#include "consumer/sources/topic/fetch_size.h"
#include "consumer/sources/topic/open.h"
#include "consumer/sources/topic/snapshot_barrier.h"

#include "consumer/sources/topic/lag.h"

constexpr size_t MAX_POLL_MESSAGES = 256;
static_assert(MAX_POLL_MESSAGES <= MAX_TRANSFORM_RECORDS, "poll_messages has one array for both limits");
constexpr int BUSY_POLL_TIMEOUT_MS = 2;
constexpr int IDLE_POLL_TIMEOUT_MS = 200;

constexpr int64_t WAKE_INTERVAL_US = 10 * MILLISECOND;
constexpr int64_t LAG_INTERVAL_US = 250 * MILLISECOND;
constexpr int64_t METADATA_INTERVAL_US = 10 * SECOND;
constexpr int64_t MAX_POLL_GAP_US = 3 * SECOND;
constexpr int64_t DEFERRAL_US = 50 * MILLISECOND;
/* A turn ends after this time if others are waiting, and otherwise after this time without a message. */
constexpr int64_t TURN_US = SECOND;
/* A connector sends a key change's delete first, but to another partition, which may show it a little later. */
constexpr int64_t MIN_DEFERRAL_TIMEOUT_US = 2 * SECOND;

static bool is_partition_finished(const TopicReader *reader, size_t partition_index) {
    const Partition *partition = &reader->partitions[partition_index];
    return session_get_options(reader->session)->once && partition->is_verified &&
           writers_get_read_offset(reader->session->writers, (int32_t)partition_index)->next_offset >=
               partition->end_offset;
}

static bool are_all_finished(const TopicReader *reader) {
    for (size_t i = 0; i < reader->partition_count; i++)
        if (!is_partition_finished(reader, i))
            return false;
    return true;
}

/* Whether another partition may still deliver the message that this one depends on. If partitions wait for each other,
 * the one that has waited longest stops deferring. */
static bool should_defer_message(const TopicReader *reader, const Partition *partition, int64_t offset) {
    if (reader->partition_count == 1)
        return false;
    if (partition->deferred_offset != offset ||
        monotonic_now() - partition->deferred_since_us < MIN_DEFERRAL_TIMEOUT_US)
        return true;
    for (size_t i = 0; i < reader->partition_count; i++) {
        const Partition *other = &reader->partitions[i];
        if (other != partition &&
            (other->deferred_offset >= 0 ? other->deferred_since_us < partition->deferred_since_us
                                         : !other->is_drained && !is_partition_finished(reader, i)))
            return true;
    }
    return false;
}

static void defer_message(TopicReader *reader, const Message *message) {
    Partition *partition = &reader->partitions[message->partition];
    if (partition->deferred_offset != message->offset)
        partition->deferred_since_us = monotonic_now();
    partition->deferred_offset = message->offset;
    partition->resume_at_us = monotonic_now() + DEFERRAL_US;
    rd_kafka_consume_stop(reader->topic, message->partition);
}

static void resume_deferred_partitions(TopicReader *reader, int64_t now) {
    for (size_t i = 0; i < reader->partition_count; i++) {
        Partition *partition = &reader->partitions[i];
        if (partition->resume_at_us && partition->resume_at_us <= now) {
            partition->resume_at_us = 0;
            rd_kafka_consume_start_queue(reader->topic, (int32_t)i, partition->deferred_offset, reader->queue);
        }
    }
}

/* The first fetch did not return the message that was loaded last. Its offset may hold a transaction marker. */
static bool check_missing_last_message(TopicReader *reader, int32_t partition, Error *error) {
    if (kafka_get_compaction(reader->client, reader->name) != COMPACTION_DISABLED)
        return true;
    int64_t offset = writers_get_read_offset(reader->session->writers, partition)->last_offset;
    return topic_report_recreated(
        reader, partition,
        arena_printf(&reader->arena, "has no message at offset %lld, from which one was loaded", (long long)offset),
        error);
}

static bool process_message(TopicReader *reader, const rd_kafka_message_t *fetched, Error *error) {
    Partition *partition = &reader->partitions[fetched->partition];
    PartitionOffset *read_offset = writers_get_read_offset(reader->session->writers, fetched->partition);
    Message message = kafka_convert_message(ingest_get_arena(reader->ingestor), fetched);
    if (!partition->is_verified && message.offset > read_offset->last_offset &&
        !check_missing_last_message(reader, message.partition, error))
        return false;
    if (!partition->is_verified && message.offset == read_offset->last_offset &&
        kafka_compute_message_digest(&message) != read_offset->last_digest)
        return topic_report_recreated(reader, message.partition,
                                      arena_printf(&reader->arena, "has another message at offset %lld than was loaded",
                                                   (long long)message.offset),
                                      error);
    partition->is_verified = true;
    if (message.offset < read_offset->next_offset)
        return true;
    if (message.timestamp > partition->max_message_time)
        partition->max_message_time = message.timestamp;
    if (!snapshot_barrier_check(reader, false, error))
        return false;
    /* The remaining offsets before `end_offset` hold no message. */
    if (session_get_options(reader->session)->once && message.offset >= partition->end_offset) {
        if (read_offset->next_offset < partition->end_offset)
            read_offset->next_offset = partition->end_offset;
        return true;
    }
    bool is_deferred = false;
    if (!ingest_message(reader->ingestor, &message,
                        should_defer_message(reader, partition, message.offset) ? &is_deferred : nullptr, error))
        return false;
    partition->is_drained = false;
    if (is_deferred) {
        defer_message(reader, &message);
        return true;
    }
    partition->deferred_offset = -1;
    *read_offset = (PartitionOffset){message.offset + 1, message.offset, kafka_compute_message_digest(&message),
                                     message.offset + 1 == partition->end_offset, read_offset->max_event_time};
    return writers_flush(reader->session->writers, FLUSH_FULL, error);
}

static bool handle_consumer_event(TopicReader *reader, const rd_kafka_message_t *event, Error *error) {
    if (event->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        /* The next session diagnoses the cause when it compares the stored offsets with the log. */
        error_set(error, ERROR_TRANSIENT, "cannot read topic \"%s\" partition %d: %s", reader->name, event->partition,
                  rd_kafka_message_errstr(event));
        return false;
    }
    Partition *partition = &reader->partitions[event->partition];
    PartitionOffset *read_offset = writers_get_read_offset(reader->session->writers, event->partition);
    if (!partition->is_verified && !check_missing_last_message(reader, event->partition, error))
        return false;
    partition->is_verified = partition->is_drained = true;
    /* Transaction markers and compaction leave offsets without messages. */
    int64_t reached = session_get_options(reader->session)->once && event->offset > partition->end_offset
                          ? partition->end_offset
                          : event->offset;
    if (reached > read_offset->next_offset)
        read_offset->next_offset = reached;
    read_offset->is_at_end = reached == event->offset;
    return true;
}

/* librdkafka reports a topic's deletion only if it is fetching at that time. Otherwise it continues in the new topic.
 */
static bool may_have_missed_deletion(TopicReader *reader) {
    int64_t now = monotonic_now();
    reader->needs_revalidation |= reader->client->was_disconnected || now - reader->polled_at_us > MAX_POLL_GAP_US;
    reader->polled_at_us = now;
    return reader->needs_revalidation;
}

/* Rebuilding a registry interrupts its producers, so schema ids are checked again after a pause in the messages. */
static void expire_schemas_if_due(TopicReader *reader) {
    constexpr int64_t MIN_PAUSE_US = 250 * MILLISECOND;
    constexpr int64_t MAX_CHECKS_PER_SECOND = 50;
    int64_t now = monotonic_now();
    int64_t interval_us = now - reader->progress->last_message_at_us > MIN_PAUSE_US ? SECOND : MINUTE;
    if (now - reader->progress->schemas_expired_at_us >
        job_scale_interval(reader->session->job, interval_us, MAX_CHECKS_PER_SECOND)) {
        ingest_expire_schemas(reader->ingestor);
        reader->progress->schemas_expired_at_us = now;
    }
    reader->progress->last_message_at_us = now;
}

static bool get_polled_message(void *context, size_t index, Arena *arena, Message *message) {
    const rd_kafka_message_t *polled = ((rd_kafka_message_t **)context)[index];
    if (!polled->err)
        *message = kafka_convert_message(arena, polled);
    return !polled->err;
}

static bool poll_messages(TopicReader *reader, size_t *count, bool *needs_reopen, Error *error) {
    rd_kafka_message_t *messages[MAX_TRANSFORM_RECORDS];
    bool has_transform = ingest_get_transform(reader->ingestor);
    /* The batch call waits until it is full, so only the first message is waited for. */
    ssize_t ready_count = rd_kafka_consume_batch_queue(reader->queue, 0, messages,
                                                       has_transform ? COUNT_OF(messages) : MAX_POLL_MESSAGES);
    if (ready_count <= 0) {
        bool is_brief = reader->takes_turns || writers_has_pending(reader->session->writers);
        messages[0] = rd_kafka_consume_queue(reader->queue, is_brief ? BUSY_POLL_TIMEOUT_MS : IDLE_POLL_TIMEOUT_MS);
        ready_count = messages[0] != nullptr;
    }
    *count = (size_t)ready_count;
    *needs_reopen = may_have_missed_deletion(reader) && *count;
    if (*count) {
        expire_schemas_if_due(reader);
        topic_detect_backlog(reader);
    }
    bool ok = true, is_fetch_size_changed = false;
    for (size_t i = 0, prepared_end = 0; i < *count; i++) {
        if (ok && has_transform && i == prepared_end && !*needs_reopen && !ingest_is_limit_reached(reader->ingestor)) {
            size_t prepared_count = *count - i;
            ok = ingest_prepare_messages(reader->ingestor, get_polled_message, messages + i, &prepared_count, error);
            prepared_end += prepared_count;
        }
        const rd_kafka_message_t *message = messages[i];
        bool is_usable =
            !*needs_reopen && message->partition >= 0 && (size_t)message->partition < reader->partition_count;
        if (ok && is_usable && !reader->partitions[message->partition].resume_at_us &&
            !ingest_is_limit_reached(reader->ingestor))
            ok = message->err ? handle_consumer_event(reader, message, error) : process_message(reader, message, error);
        is_fetch_size_changed |= !message->err && fetch_size_observe(reader, message);
        rd_kafka_message_destroy(messages[i]);
    }
    *needs_reopen |= is_fetch_size_changed && !are_all_finished(reader);
    return ok;
}

bool topic_is_drained(const TopicReader *reader) {
    for (size_t i = 0; i < reader->partition_count; i++)
        if (!reader->partitions[i].is_drained && !is_partition_finished(reader, i))
            return false;
    return reader->started_count && !snapshot_barrier_is_pending(reader);
}

static bool is_turn_over(const TopicReader *reader, int64_t started_at_us) {
    Runtime *runtime = reader->session->job->runtime;
    bool has_other_topics = reader->session->config->topic_count > 1;
    if (runtime->options.once)
        return are_all_finished(reader);
    if (!has_other_topics && !runtime->shares_readers)
        return false;
    for (size_t i = 0; i < reader->partition_count; i++)
        if (reader->partitions[i].deferred_offset >= 0)
            return false;
    int64_t now = monotonic_now();
    if (has_other_topics || semaphore_has_waiters(&runtime->topic_turns))
        return topic_is_drained(reader) || now - started_at_us > TURN_US;
    return topic_is_drained(reader) && now - reader->progress->last_message_at_us > TURN_US;
}

/* librdkafka retries a broker outage silently, so this requests metadata. Sets `needs_reopen` if the partition count
 * has changed. */
static bool check_topic(TopicReader *reader, bool *needs_reopen, Error *error) {
    size_t count;
    bool reached = kafka_get_partition_count(reader->client, reader->name, &count, error);
    if (!reached && error->kind != ERROR_TRANSIENT)
        return false;
    session_set_waiting(reader->session, reached ? nullptr : error);
    *needs_reopen |= reached && count != reader->partition_count &&
                     !(session_get_options(reader->session)->once && count > reader->partition_count);
    return true;
}

bool topic_consume(TopicReader *reader, bool *needs_reopen, Error *error) {
    Session *session = reader->session;
    int64_t woken_at_us = 0, reported_at_us = 0, started_at_us = monotonic_now(), checked_at_us = started_at_us;
    reader->polled_at_us = started_at_us;
    reader->client->was_disconnected = false;
    topic_report_lag(reader);
    session_set_waiting(session, nullptr);
    while (!session_is_stopping(session) && !*needs_reopen && !is_turn_over(reader, started_at_us) &&
           !ingest_is_limit_reached(reader->ingestor)) {
        size_t count;
        if (!poll_messages(reader, &count, needs_reopen, error) || !snapshot_barrier_check(reader, false, error) ||
            !session_tick(session, error))
            return false;
        int64_t now = monotonic_now();
        resume_deferred_partitions(reader, now);
        if (count && now - woken_at_us > WAKE_INTERVAL_US) {
            reader_wake_fetcher(reader->client);
            woken_at_us = now;
        }
        if (now - reported_at_us > LAG_INTERVAL_US) {
            rd_kafka_poll(reader->client->handle, 0);
            topic_report_lag(reader);
            reported_at_us = now;
        }
        /* The request can block and so delay a commit, which is why it is more frequent when idle. */
        bool is_idle = !count && !writers_has_pending(session->writers);
        if (now - checked_at_us > (session->is_waiting ? SECOND
                                   : is_idle           ? METADATA_INTERVAL_US / 2
                                                       : METADATA_INTERVAL_US)) {
            if (!check_topic(reader, needs_reopen, error))
                return false;
            checked_at_us = monotonic_now();
        }
    }

    return !are_all_finished(reader) || snapshot_barrier_check(reader, true, error);
}
