#include "consumer/kafka/client.h"

#include <stdio.h>
#include <syslog.h>
#include <xxhash.h>

#include "base/core/log.h"

constexpr int REQUEST_TIMEOUT_MS = 3000;
constexpr int MIN_SCRAM_VERSION = 0x02060100;

static void record_error(KafkaClient *client, const char *text, bool is_login_refused) {
    pthread_mutex_lock(&client->lock);
    if (is_login_refused || !client->is_login_refused)
        snprintf(client->last_error, sizeof client->last_error, "%s", text);
    client->is_login_refused |= is_login_refused;
    pthread_mutex_unlock(&client->lock);
}

/* Errors are kept as the detail for kafka_report_error. Nothing is logged unless the user has set `debug`. */
static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text) {
    KafkaClient *client = rd_kafka_opaque(handle);
    if (level < LOG_DEBUG && strcmp(facility, "FAIL") == 0 && strstr(text, "in state UP"))
        client->was_disconnected = true;
    /* With debug=topic, this is the only sign of a fetch that failed because its topic was deleted. */
    if (strcmp(facility, "BROKERUA") == 0)
        client->was_disconnected = true;
    if (level <= LOG_ERR)
        record_error(client, text, false);
    if (kafka_get_setting(client->config, "debug"))
        log_line(LOG_LEVEL_INFO, nullptr, "librdkafka %s: %s", facility, text);
}

/* librdkafka reports all of these as authentication errors, although the credentials may be right. */
static bool is_transient_authentication_error(const char *reason) {
    /* An OIDC endpoint refuses credentials with status 400 or 401; anything else is an outage. */
    bool is_token_request = strstr(reason, "Failed to acquire SASL OAUTHBEARER token");
    return strstr(reason, "Local: ") ||
           (is_token_request && !strstr(reason, "invalid_client") && !strstr(reason, "unauthorized_client") &&
            !strstr(reason, "invalid_scope") && !strstr(reason, "invalid_grant"));
}

static void on_error(rd_kafka_t *, int code, const char *reason, void *context) {
    bool is_login_refused = code == RD_KAFKA_RESP_ERR__AUTHENTICATION && !is_transient_authentication_error(reason);
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        record_error(context, reason, is_login_refused);
}

static rd_kafka_resp_err_t count_fetched_bytes(rd_kafka_t *, int, const char *, int32_t, int16_t api_key, int16_t,
                                               int32_t, size_t size, int64_t, rd_kafka_resp_err_t, void *context) {
    constexpr int16_t FETCH_API_KEY = 1;
    if (api_key == FETCH_API_KEY)
        ((KafkaClient *)context)->fetched_bytes += (int64_t)size;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t add_interceptors(rd_kafka_t *handle, const rd_kafka_conf_t *, void *context, char *,
                                            size_t) {
    return rd_kafka_interceptor_add_on_response_received(handle, "tidemark", count_fetched_bytes, context);
}

const char *kafka_get_setting(const Config *config, const char *name) {
    for (size_t i = 0; i < config->kafka_property_count; i++)
        if (strcmp(config->kafka_properties[i].name, name) == 0)
            return config->kafka_properties[i].value;
    return nullptr;
}

static bool apply_settings(rd_kafka_conf_t *conf, const Setting *settings, size_t count, Error *error) {
    char cause[512];
    for (size_t i = 0; settings && i < count && settings[i].name; i++)
        if (rd_kafka_conf_set(conf, settings[i].name, settings[i].value, cause, sizeof cause) != RD_KAFKA_CONF_OK)
            return fail(error, ERROR_CONFIG, "kafka: %s", cause);
    return true;
}

bool kafka_open(KafkaClient *client, const Config *config, const KafkaSetup *setup, Error *error) {
    static const Setting common[] = {{"client.id", "tidemark"}, {"reconnect.backoff.max.ms", "2000"}};
    *client = (KafkaClient){.config = config, .owner = client->owner, .lock = PTHREAD_MUTEX_INITIALIZER};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_interceptor_add_on_new(conf, "tidemark", add_interceptors, client);
    if (setup->set_callbacks)
        setup->set_callbacks(conf);
    if (apply_settings(conf, common, COUNT_OF(common), error) &&
        apply_settings(conf, setup->defaults, SIZE_MAX, error) &&
        apply_settings(conf, config->kafka_properties, config->kafka_property_count, error) &&
        apply_settings(conf, setup->required, SIZE_MAX, error)) {
        char cause[512];
        client->handle = rd_kafka_new(setup->type, conf, cause, sizeof cause);
        if (client->handle)
            return true;
        error_set(error, ERROR_CONFIG, "kafka: %s", cause);
    }
    rd_kafka_conf_destroy(conf);
    return false;
}

bool kafka_open_for_metadata(KafkaClient *client, const Config *config, Error *error) {
    static const Setting required[] = {{"allow.auto.create.topics", "false"}, {"group.id", nullptr}, {}};
    return kafka_open(client, config, &(KafkaSetup){.type = RD_KAFKA_CONSUMER, .required = required}, error);
}

void kafka_close(KafkaClient *client) {
    if (client->handle)
        rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    client->handle = nullptr;
}

static void report_login_error(const KafkaClient *client, Error *error) {
    const char *mechanism = kafka_get_setting(client->config, "sasl.mechanism");
    if (!mechanism)
        mechanism = kafka_get_setting(client->config, "sasl.mechanisms");
    if (mechanism && strncmp(mechanism, "SCRAM", 5) == 0 && rd_kafka_version() < MIN_SCRAM_VERSION) {
        error_set(error, ERROR_FATAL, "Kafka refused the login, and librdkafka %s cannot do SCRAM against Kafka 4",
                  rd_kafka_version_str());
        error_set_hint(error,
                       "Build tidemark with librdkafka 2.6.1 or newer, or use PLAIN over TLS. With an older broker, "
                       "check sasl.username and sasl.password.");
    } else {
        error_set(error, ERROR_FATAL, "Kafka refused the login: %s", client->last_error);
        error_set_hint(error, "Check sasl.mechanism, sasl.username and sasl.password under `kafka`.");
    }
}

bool kafka_report_error(KafkaClient *client, rd_kafka_resp_err_t code, const char *action, Error *error) {
    rd_kafka_poll(client->handle, 0);
    bool is_denied = code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED || code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    error_set(error, is_denied ? ERROR_FATAL : ERROR_TRANSIENT, "cannot %s: %s", action, rd_kafka_err2str(code));
    pthread_mutex_lock(&client->lock);
    if (client->is_login_refused)
        report_login_error(client, error);
    else if (is_denied)
        error_set_hint(error, "Check the topic's name, and grant this principal Describe and Read on it.");
    else
        error_set_hint(error, "Check the settings under `kafka`, and that the brokers are running.%s%s",
                       *client->last_error ? " The last client error: " : "", client->last_error);
    pthread_mutex_unlock(&client->lock);
    log_mask_secrets(error);
    return false;
}

bool kafka_get_partition_count(KafkaClient *client, const char *topic, size_t *count, Error *error) {
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client->handle, topic, nullptr);
    const struct rd_kafka_metadata *metadata = nullptr;
    rd_kafka_resp_err_t code =
        handle ? rd_kafka_metadata(client->handle, 0, handle, &metadata, REQUEST_TIMEOUT_MS) : rd_kafka_last_error();
    *count = 0;
    if (!code && metadata && metadata->topic_cnt) {
        code = metadata->topics->err;
        *count = (size_t)metadata->topics->partition_cnt;
    }
    if (metadata)
        rd_kafka_metadata_destroy(metadata);
    if (handle)
        rd_kafka_topic_destroy(handle);
    return !code || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           kafka_report_error(client, code, "reach Kafka", error);
}

bool kafka_query_offsets(KafkaClient *client, const char *topic, size_t count, int64_t target, int64_t *offsets,
                         Error *error) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (size_t i = 0; i < count; i++)
        rd_kafka_topic_partition_list_add(list, topic, (int32_t)i)->offset = target;
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client->handle, list, REQUEST_TIMEOUT_MS);
    for (int i = 0; i < list->cnt && !code; i++) {
        const rd_kafka_topic_partition_t *element = &list->elems[i];
        code = element->err                        ? element->err
               : target < 0 && element->offset < 0 ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE
                                                   : 0;
        offsets[element->partition] = element->offset;
    }
    rd_kafka_topic_partition_list_destroy(list);
    return !code || kafka_report_error(client, code, "ask Kafka for the topic's offsets", error);
}

Message kafka_convert_message(Arena *arena, const rd_kafka_message_t *message) {
    int64_t milliseconds = rd_kafka_message_timestamp(message, nullptr);
    Message converted = {.key = {message->key, message->key_len},
                         .value = {message->payload, message->len},
                         .partition = message->partition,
                         .offset = message->offset,
                         .timestamp = milliseconds < 0 || milliseconds > INSTANT_INFINITY / SECOND
                                          ? instant_now()
                                          : milliseconds * MILLISECOND};
    rd_kafka_headers_t *headers;
    if (rd_kafka_message_headers(message, &headers))
        return converted;
    converted.header_count = rd_kafka_header_cnt(headers);
    Header *list = arena_array(arena, Header, converted.header_count);
    for (size_t i = 0; i < converted.header_count; i++)
        rd_kafka_header_get_all(headers, i, &list[i].name, (const void **)&list[i].value.data, &list[i].value.size);
    converted.headers = list;
    return converted;
}

int64_t kafka_compute_message_digest(const Message *message) {
    return (int64_t)XXH3_64bits_withSeed(message->value.data, message->value.size,
                                         XXH3_64bits(message->key.data, message->key.size));
}
