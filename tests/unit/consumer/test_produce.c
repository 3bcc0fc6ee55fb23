/* Runs `produce` against librdkafka's mock cluster, and decodes the messages with tidemark's decoder. */
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <microhttpd.h>
#include <netinet/in.h>

#include "consumer/cli/commands/command.h"
#include "tests/unit/consumer/config_support.h"

#define ID_FIELD "{\"name\": \"id\", \"type\": \"long\"}"
#define VALID_LINE "{\"id\": 1, \"pay\": 10.5}\n"

typedef struct {
    rd_kafka_t *client;
    rd_kafka_mock_cluster_t *cluster;
    Config *config;
    Arena arena;
} Fixture;

static int set_up_fixture(void **state) {
    write_text_file("v.avsc",
                    "{\"type\": \"record\", \"name\": \"V\", \"fields\": [" ID_FIELD ", {\"name\": \"pay\", \"type\":"
                    " {\"type\": \"bytes\", \"logicalType\": \"decimal\", \"precision\": 9, \"scale\": 2}}]}");
    write_text_file("k.avsc", "{\"type\": \"record\", \"name\": \"K\", \"fields\": [" ID_FIELD "]}");
    Fixture *fixture = *state = test_calloc(1, sizeof *fixture);
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "test.mock.num.brokers", "1", nullptr, 0);
    rd_kafka_conf_set(conf, "log_level", "3", nullptr, 0);
    rd_kafka_conf_set(conf, "fetch.wait.max.ms", "10", nullptr, 0);
    rd_kafka_conf_set(conf, "enable.partition.eof", "true", nullptr, 0);
    fixture->client = rd_kafka_new(RD_KAFKA_CONSUMER, conf, nullptr, 0);
    fixture->cluster = rd_kafka_handle_mock_cluster(fixture->client);
    return rd_kafka_mock_topic_create(fixture->cluster, "t", 1, 1);
}

static int tear_down_fixture(void **state) {
    Fixture *fixture = *state;
    rd_kafka_destroy(fixture->client);
    config_free(fixture->config);
    arena_free(&fixture->arena);
    test_free(fixture);
    return 0;
}

static void load_config(Fixture *fixture, const char *top_level_keys, const char *dimension) {
    config_free(fixture->config);
    fixture->config =
        load_valid_config(arena_printf(&fixture->arena,
                                       "postgres: dbname=x\nkafka: {bootstrap.servers: '%s'}\n%s\n"
                                       "dimensions: {table: t, topic: t, key: id, %s}",
                                       rd_kafka_mock_cluster_bootstraps(fixture->cluster), top_level_keys, dimension),
                          nullptr);
}

static ExitStatus run_produce(const Fixture *fixture, const char *lines, Invocation invocation) {
    write_text_file("in.jsonl", lines);
    invocation.config = fixture->config;
    invocation.arguments = (const char *[]){"in.jsonl"};
    return command_produce(&invocation);
}

static void format_change(Buffer *out, const Change *change) {
    for (size_t i = 0; change->row_schema && i < change->row_schema->field_count; i++) {
        value_format(out, change->row_schema->fields[i].type, change->values[i]);
        buffer_add_byte(out, ' ');
    }
}

/* Asserts that the messages from `offset` to the end, each formatted as "key = values;", equal `expected`. */
static void assert_topic(Fixture *fixture, int64_t offset, const char *expected) {
    Error error;
    Decoder *decoder = decoder_new(&fixture->config->dimensions->decoding, nullptr, "topic", &error);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(fixture->client, "t", nullptr);
    assert_int_equal(rd_kafka_consume_start(topic, 0, offset), 0);
    Buffer out = {0};
    rd_kafka_message_t *received;
    while ((received = rd_kafka_consume(topic, 0, 60000)) && !received->err) {
        Message message = {.key = {received->key, received->key_len}, .value = {received->payload, received->len}};
        Change key, change;
        assert_true(decoder_decode_key(decoder, &message, &fixture->arena, &key, &error));
        assert_true(decoder_decode_value(decoder, &message, &fixture->arena, &change, &error));
        format_change(&out, &key);
        buffer_add_text(&out, "= ");
        format_change(&out, &change);
        buffer_add_byte(&out, ';');
        rd_kafka_message_destroy(received);
    }
    assert_non_null(received);
    rd_kafka_message_destroy(received);
    rd_kafka_consume_stop(topic, 0);
    rd_kafka_topic_destroy(topic);
    decoder_free(decoder);
    assert_string_equal(buffer_get_cstring(&out), expected);
    buffer_free(&out);
}

static void every_framing_round_trips(void **state) {
    static const char *const DIMENSIONS[] = {
        "schema: v.avsc",
        "schema: {9: v.avsc}, key_schema: k.avsc, framing: apicurio-legacy",
        "schema: v.avsc, key_schema: k.avsc, framing: single-object",
        "schema: v.avsc, key_framing: text, framing: bare",
    };
    for (size_t i = 0; i < COUNT_OF(DIMENSIONS); i++) {
        load_config(*state, "", DIMENSIONS[i]);
        assert_int_equal(run_produce(*state, "\xEF\xBB\xBF" VALID_LINE " \r\n{\"_tombstone\": true, \"id\": 2}",
                                     (Invocation){.argument_count = 1}),
                         EXIT_DONE);
        assert_topic(*state, 2 * (int64_t)i, "1 = 1 10.50 ;2 = ;");
    }
}

static void invalid_line_sends_none_of_a_file_and_truncates_a_stream(void **state) {
    load_config(*state, "", "schema: v.avsc");
    const char *lines = VALID_LINE "{\"id\": 2, \"pay\": 0.001}\n" VALID_LINE;
    assert_int_equal(run_produce(*state, lines, (Invocation){.argument_count = 1}), EXIT_FAILED);
    assert_non_null(freopen("in.jsonl", "r", stdin));
    assert_int_equal(run_produce(*state, lines, (Invocation){0}), EXIT_FAILED);
    assert_topic(*state, 0, "1 = 1 10.50 ;");
}

static void rejects_schema_that_dimension_cannot_decode(void **state) {
    load_config(*state, "", "schema: k.avsc");
    assert_int_equal(run_produce(*state, VALID_LINE, (Invocation){.argument_count = 1, .schema = "v.avsc"}),
                     EXIT_USAGE);
    load_config(*state, "", "");
    assert_int_equal(run_produce(*state, VALID_LINE, (Invocation){.argument_count = 1, .schema = "v.avsc"}),
                     EXIT_USAGE);
}

static void fails_on_delivery_error(void **state) {
    Fixture *fixture = *state;
    enum { PRODUCE_REQUEST = 0 };
    rd_kafka_mock_push_request_errors(fixture->cluster, PRODUCE_REQUEST, 1,
                                      RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);
    load_config(fixture, "", "schema: v.avsc");
    assert_int_equal(run_produce(fixture, VALID_LINE, (Invocation){.argument_count = 1}), EXIT_FAILED);
}

static enum MHD_Result handle_registry_request(void *, struct MHD_Connection *connection, const char *url,
                                               const char *method, const char *, const char *, size_t *size,
                                               void **request_state) {
    if (!*request_state || *size) {
        *request_state = connection;
        *size = 0;
        return MHD_YES;
    }
    const char *type = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Type");
    bool is_valid = strcmp(method, "POST") == 0 && type && strstr(type, "json");
    const char *body = strcmp(url, "/subjects/t-value/versions") == 0 ? "{\"id\": 41}"
                       : strcmp(url, "/subjects/t-key/versions") == 0 ? "{\"id\": 42}"
                                                                      : "{}";
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result = MHD_queue_response(connection, is_valid ? 200 : 415, response);
    MHD_destroy_response(response);
    return result;
}

static void registers_key_and_value_schemas(void **state) {
    Fixture *fixture = *state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct MHD_Daemon *registry =
        MHD_start_daemon(MHD_USE_INTERNAL_POLLING_THREAD, 0, nullptr, nullptr, handle_registry_request, nullptr,
                         MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    int port = MHD_get_daemon_info(registry, MHD_DAEMON_INFO_BIND_PORT)->port;
    Invocation invocation = {.argument_count = 1, .schema = "v.avsc", .key_schema = "k.avsc"};
    load_config(fixture, arena_printf(&fixture->arena, "registry: http://127.0.0.1:%d/elsewhere", port), "");
    assert_int_equal(run_produce(fixture, VALID_LINE, invocation), EXIT_FAILED);
    load_config(fixture, arena_printf(&fixture->arena, "registry: http://127.0.0.1:%d", port), "");
    assert_int_equal(run_produce(fixture, VALID_LINE, invocation), EXIT_DONE);
    MHD_stop_daemon(registry);
    load_config(fixture, "", "schema: {41: v.avsc}, key_schema: {42: k.avsc}");
    assert_topic(fixture, 0, "1 = 1 10.50 ;");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_framing_round_trips, set_up_fixture, tear_down_fixture),
        cmocka_unit_test_setup_teardown(invalid_line_sends_none_of_a_file_and_truncates_a_stream, set_up_fixture,
                                        tear_down_fixture),
        cmocka_unit_test_setup_teardown(rejects_schema_that_dimension_cannot_decode, set_up_fixture, tear_down_fixture),
        cmocka_unit_test_setup_teardown(fails_on_delivery_error, set_up_fixture, tear_down_fixture),
        cmocka_unit_test_setup_teardown(registers_key_and_value_schemas, set_up_fixture, tear_down_fixture),
    };
    return cmocka_run_group_tests(tests, enter_temporary_directory, leave_temporary_directory);
}
