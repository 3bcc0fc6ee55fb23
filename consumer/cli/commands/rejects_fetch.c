#include "consumer/cli/commands/rejects_fetch.h"

#include "consumer/sources/topic/peek.h"

constexpr int FETCH_TIMEOUT_MS = 15000;
/* Reading past this many messages takes about as long as a seek. */
constexpr int64_t MAX_SKIPPED_MESSAGES = 10000;

static void release_message(MessageFetcher *fetcher) {
    if (fetcher->fetched)
        rd_kafka_message_destroy(fetcher->fetched);
    fetcher->fetched = nullptr;
}

static void stop_reading(MessageFetcher *fetcher) {
    release_message(fetcher);
    if (!fetcher->topic)
        return;
    rd_kafka_consume_stop(fetcher->topic, fetcher->partition);
    rd_kafka_topic_destroy(fetcher->topic);
    fetcher->topic = nullptr;
}

static bool can_continue(const MessageFetcher *fetcher, const char *topic, const Message *message) {
    return fetcher->fetched && !fetcher->fetched->err && strcmp(rd_kafka_topic_name(fetcher->topic), topic) == 0 &&
           fetcher->partition == message->partition && message->offset >= fetcher->start_offset &&
           message->offset < fetcher->fetched->offset + MAX_SKIPPED_MESSAGES;
}

static rd_kafka_resp_err_t start_reading(MessageFetcher *fetcher, const char *topic, const Message *message) {
    stop_reading(fetcher);
    fetcher->topic = rd_kafka_topic_new(fetcher->client.handle, topic, nullptr);
    fetcher->partition = message->partition;
    return !fetcher->topic || rd_kafka_consume_start(fetcher->topic, message->partition, message->offset)
               ? rd_kafka_last_error()
               : RD_KAFKA_RESP_ERR_NO_ERROR;
}

bool message_fetcher_read(MessageFetcher *fetcher, Arena *arena, const char *topic, Message *message, bool *is_found,
                          Error *error) {
    if (!fetcher->client.handle && !topic_peek_connect(&fetcher->client, fetcher->config, error))
        return false;
    rd_kafka_resp_err_t code =
        can_continue(fetcher, topic, message) ? RD_KAFKA_RESP_ERR_NO_ERROR : start_reading(fetcher, topic, message);
    fetcher->start_offset = message->offset;
    while (!code && (!fetcher->fetched || fetcher->fetched->offset < message->offset)) {
        release_message(fetcher);
        fetcher->fetched = rd_kafka_consume(fetcher->topic, fetcher->partition, FETCH_TIMEOUT_MS);
        code = fetcher->fetched ? fetcher->fetched->err : rd_kafka_last_error();
    }
    /* The timestamp reveals another message at the same offset of a recreated topic. */
    Message fetched = code ? (Message){} : kafka_convert_message(arena, fetcher->fetched);
    *is_found = !code && fetched.offset == message->offset && fetched.timestamp == message->timestamp;
    if (*is_found)
        *message = fetched;
    return !code || code == RD_KAFKA_RESP_ERR__PARTITION_EOF ||
           kafka_report_error(&fetcher->client, code, "read a rejected message again", error);
}

void message_fetcher_close(MessageFetcher *fetcher) {
    stop_reading(fetcher);
    kafka_close(&fetcher->client);
}
