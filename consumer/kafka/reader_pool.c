#include "consumer/kafka/reader_pool.h"

#include <stdlib.h>

#include "scd/postgres/db.h"

constexpr size_t MAX_PARTITION_FETCH_BYTES = 128 << 10;
constexpr int MIN_QUEUE_BACKOFF_VERSION = 0x02020000;

typedef struct Reader {
    KafkaClient client; /* must be first */
    ReaderSettings settings;
    struct Reader *next_idle;
} Reader;

struct ReaderPool {
    const Config *config;
    pthread_mutex_t lock;
    Reader *first_idle;
};

ReaderPool *reader_pool_new(const Config *config) {
    ReaderPool *pool = must_calloc(1, sizeof *pool);
    *pool = (ReaderPool){config, PTHREAD_MUTEX_INITIALIZER, nullptr};
    return pool;
}

static void close_reader(Reader *reader) {
    if (reader)
        kafka_close(&reader->client);
    free(reader);
}

void reader_pool_free(ReaderPool *pool) {
    for (Reader *reader = pool->first_idle, *next; reader; reader = next) {
        next = reader->next_idle;
        close_reader(reader);
    }
    free(pool);
}

static bool open_client(KafkaClient *client, const Config *config, ReaderSettings settings, Error *error) {
    ShortString max_partition_bytes = db_format_number(
        (int64_t)(settings.fetch_bytes < MAX_PARTITION_FETCH_BYTES ? settings.fetch_bytes : MAX_PARTITION_FETCH_BYTES));
    ShortString messages = db_format_number((int64_t)(settings.queue_bytes / 4 / MESSAGE_OVERHEAD_BYTES));
    ShortString kilobytes = db_format_number((int64_t)(settings.queue_bytes / 4 / 1024));
    ShortString max_fetch_bytes = db_format_number((int64_t)settings.fetch_bytes);
    Setting required[7] = {{"enable.partition.eof", "true"},
                           {"auto.offset.reset", "error"},
                           {"enable.auto.commit", "false"},
                           {"enable.auto.offset.store", "false"},
                           {"group.id", nullptr}};
    Setting defaults[11] = {
        {"debug", "topic"},
        {"queued.min.messages", messages.text},
        {"queued.max.messages.kbytes", kilobytes.text},
        /* The requests of the next turn wait behind the last fetch of this one. */
        {"fetch.wait.max.ms", settings.takes_turns ? "10" : "100"},
        {"fetch.error.backoff.ms", "100"},
        {"check.crcs", "true"},
        /* A batch from one partition closes rows that were written together, and fills their pages. */
        {"max.partition.fetch.bytes", max_partition_bytes.text}};
    Setting *next_default = &defaults[7];
    /* A consumer ignores message.max.bytes, except that fetch.max.bytes must not be below it. */
    if (!kafka_get_setting(config, "fetch.max.bytes")) {
        *next_default++ = (Setting){"fetch.max.bytes", max_fetch_bytes.text};
        required[5] = (Setting){"message.max.bytes", max_fetch_bytes.text};
    }
    if (rd_kafka_version() >= MIN_QUEUE_BACKOFF_VERSION)
        *next_default = (Setting){"fetch.queue.backoff.ms", "5"};
    return kafka_open(client, config, &(KafkaSetup){RD_KAFKA_CONSUMER, defaults, required, nullptr}, error);
}

static bool has_settings(const Reader *reader, ReaderSettings settings) {
    return reader->settings.fetch_bytes == settings.fetch_bytes &&
           reader->settings.queue_bytes == settings.queue_bytes && reader->settings.takes_turns == settings.takes_turns;
}

KafkaClient *reader_pool_acquire(ReaderPool *pool, ReaderSettings settings, Error *error) {
    pthread_mutex_lock(&pool->lock);
    Reader **link = &pool->first_idle;
    while (*link && (*link)->next_idle && !has_settings(*link, settings))
        link = &(*link)->next_idle;
    Reader *reader = *link;
    if (reader)
        *link = reader->next_idle;
    pthread_mutex_unlock(&pool->lock);
    if (reader && has_settings(reader, settings))
        return &reader->client;
    close_reader(reader);
    reader = must_calloc(1, sizeof *reader);
    reader->settings = settings;
    if (open_client(&reader->client, pool->config, settings, error))
        return &reader->client;
    close_reader(reader);
    return nullptr;
}

void reader_pool_release(ReaderPool *pool, KafkaClient *client, bool is_reusable) {
    Reader *reader = (Reader *)client;
    if (!reader || !is_reusable) {
        close_reader(reader);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    reader->next_idle = pool->first_idle;
    pool->first_idle = reader;
    pthread_mutex_unlock(&pool->lock);
}

/* Before librdkafka 2.2, a full queue suspends fetching until the broker thread next wakes, up to a second later.
 * Setting the credentials to their current values is the only call that wakes it without another effect. */
void reader_wake_fetcher(KafkaClient *client) {
    if (rd_kafka_version() >= MIN_QUEUE_BACKOFF_VERSION)
        return;
    const char *user = kafka_get_setting(client->config, "sasl.username");
    const char *password = kafka_get_setting(client->config, "sasl.password");
    rd_kafka_error_destroy(rd_kafka_sasl_set_credentials(client->handle, user ? user : "", password ? password : ""));
}
