#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "codecs/avro/row.h"
#include "tests/unit/codecs/fixture.h"

/* In a response body, ' represents a quote, and ` an escaped quote inside a JSON string. */
#define USES_ADDRESS                                                                                                   \
    "{`type`:`record`,`name`:`a.R`,`fields`:[{`name`:`x`,`type`:`b.Address`},{`name`:`y`,`type`:`b.Address`},{`name`:" \
    "`z`,`type`:`Kind`}]}"
#define ADDRESS "{`type`:`record`,`name`:`Address`,`namespace`:`b`,`fields`:[{`name`:`k`,`type`:[`null`,`Kind`]}]}"
#define KIND "{`type`:`enum`,`name`:`Kind`,`symbols`:[`A`]}"
#define PERSON                                                                                                         \
    "{`type`:`record`,`name`:`a.P`,`fields`:[{`name`:`id`,`type`:`int`},{`name`:`ssn`,`type`:`string`,`confluent:"     \
    "tags`:[`PII`]},{`name`:`home`,`type`:[`null`,{`type`:`record`,`name`:`H`,`fields`:[{`name`:`zip`,`type`:`string`" \
    "}]}]}]}"
#define PERSON_WITH_RULE(rule)                                                                                         \
    "{'schema':'" PERSON "','metadata':{'tags':{'**.H.zip':['GEO']}},'ruleSet':{'domainRules':[" rule "]}}"
#define APICURIO_ROOT RECORD("R", FIELD("x", "'Kind'"))
#define APICURIO_KIND "{'type':'enum','name':'Kind','symbols':['A']}"
#define APICURIO_REFERENCES "[{'groupId':null,'artifactId':'k','version':'1','name':'Kind'}]"

static const struct {
    const char *path;
    int status;
    const char *body;
} ROUTES[] = {
    {"/schemas/ids/1", 200, "{'schema':'`int`'}"},
    {"/schemas/ids/2", 200, "{'schema':'" USES_ADDRESS "','references':[{'subject':'a/b c','version':3}]}"},
    {"/subjects/a%2Fb%20c/versions/3?deleted=true", 200,
     "{'schema':'" ADDRESS "','references':[{'subject':'k','version':1}]}"},
    {"/subjects/k/versions/1?deleted=true", 200, "{'schema':'" KIND "','references':[{'subject':'k','version':1}]}"},
    {"/schemas/ids/3", 404, "{'error_code':40403}"},
    {"/schemas/ids/4", 200, "{'schema':'syntax','schemaType':'PROTOBUF'}"},
    {"/schemas/ids/5", 200, "{'schema':'`Nothing`'}"},
    {"/schemas/ids/6", 401, ""},
    {"/schemas/ids/7", 503, ""},
    {"/schemas/ids/8", 302, ""},
    {"/schemas/ids/9", 200, "<html>"},
    {"/schemas/ids/20", 200, PERSON_WITH_RULE("{'type':'ENCRYPT','tags':['PII']}")},
    {"/schemas/ids/21", 200, PERSON_WITH_RULE("{'type':'ENCRYPT','tags':['GEO']}")},
    {"/schemas/ids/22", 200, PERSON_WITH_RULE("{'type':'ENCRYPT'}")},
    {"/schemas/ids/23", 200, PERSON_WITH_RULE("{'type':'ENCRYPT','disabled':true},{'type':'CEL'}")},
    {"/schemas/ids/24", 200, PERSON_WITH_RULE("{'type':'ENCRYPT_PAYLOAD'}")},
    {"/apis/registry/v2/ids/globalIds/1", 200, APICURIO_ROOT},
    {"/apis/registry/v2/ids/globalIds/1/references", 200, APICURIO_REFERENCES},
    {"/apis/registry/v2/groups/default/artifacts/k/versions/1", 200, APICURIO_KIND},
    {"/apis/registry/v3/ids/contentIds/1", 200, APICURIO_ROOT},
    {"/apis/registry/v3/ids/contentIds/1/references", 200, APICURIO_REFERENCES},
    {"/apis/registry/v3/groups/default/artifacts/k/versions/1/content", 200, APICURIO_KIND},
    {"/apis/registry/v3/ids/contentIds/2", 404, "{'status':404,'name':'ContentNotFoundException'}"},
    {"", 404, "{'error_code':404,'name':'NotFoundException'}"},
};

typedef struct {
    int listener;
    pthread_t thread;
    atomic_int request_count;
    char url[64], request[4096];
    Buffer text, stored;
    Error error;
} Server;

static void handle_request(Server *server, int client) {
    size_t size = 0;
    server->request[0] = '\0';
    for (ssize_t read_size = 1; read_size > 0 && !strstr(server->request, "\r\n\r\n");) {
        read_size = read(client, server->request + size, sizeof server->request - size - 1);
        size += read_size > 0 ? (size_t)read_size : 0;
        server->request[size] = '\0';
    }
    const char *path = server->request + strlen("GET ");
    size_t route = 0, length = strcspn(path, " ");
    while (*ROUTES[route].path &&
           (strlen(ROUTES[route].path) != length || memcmp(ROUTES[route].path, path, length) != 0))
        route++;
    Buffer response = {};
    buffer_printf(&response, "HTTP/1.1 %d -\r\nLocation: /schemas/ids/1\r\nConnection: close\r\n\r\n",
                  ROUTES[route].status);
    for (const char *next = ROUTES[route].body; *next; next++)
        buffer_add_text(&response, *next == '`' ? "\\\"" : *next == '\'' ? "\"" : (char[]){*next, 0});
    server->request_count++;
    send(client, response.data, response.size, MSG_NOSIGNAL);
    buffer_free(&response);
}

static void *run_server(void *context) {
    Server *server = context;
    for (int client; (client = accept(server->listener, nullptr, nullptr)) >= 0; close(client))
        handle_request(server, client);
    return nullptr;
}

static int start_server(void **state) {
    Server *server = *state = must_calloc(1, sizeof *server);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    server->listener = socket(AF_INET, SOCK_STREAM, 0);
    if (server->listener < 0 || bind(server->listener, (struct sockaddr *)&address, size) ||
        listen(server->listener, 4) || getsockname(server->listener, (struct sockaddr *)&address, &size))
        return -1;
    snprintf(server->url, sizeof server->url, "http://me:hunter2@127.0.0.1:%d/", ntohs(address.sin_port));
    setenv("no_proxy", "127.0.0.1", 1);
    return pthread_create(&server->thread, nullptr, run_server, server);
}

static int stop_server(void **state) {
    Server *server = *state;
    shutdown(server->listener, SHUT_RDWR);
    pthread_join(server->thread, nullptr);
    close(server->listener);
    buffer_free(&server->text);
    buffer_free(&server->stored);
    free(server);
    return 0;
}

static bool find_schema(Server *server, Registry *registry, int64_t id) {
    return registry_find_schema(registry, (SchemaId){SCHEMA_ID_CONTENT, id, 0}, nullptr, &server->text, &server->error);
}

static void distinguishes_invalid_schemas_from_outages(void **state) {
    Server *server = *state;
    static const struct {
        RegistryApi api;
        int id;
        ErrorKind kind;
        const char *substring;
    } CASES[] = {
        {REGISTRY_CONFLUENT, 3, ERROR_RECORD, "schema id:3: the id is not registered"},
        {REGISTRY_CONFLUENT, 4, ERROR_RECORD, "PROTOBUF"},
        {REGISTRY_CONFLUENT, 5, ERROR_RECORD, "not a valid Avro schema"},
        {REGISTRY_CONFLUENT, 6, ERROR_FATAL, "user and password"},
        {REGISTRY_CONFLUENT, 7, ERROR_TRANSIENT, "503"},
        {REGISTRY_CONFLUENT, 8, ERROR_TRANSIENT, "Redirects are not followed"},
        {REGISTRY_CONFLUENT, 9, ERROR_TRANSIENT, "url is not a schema registry response"},
        {REGISTRY_CONFLUENT, 10, ERROR_TRANSIENT, "This is not a schema registry response"},
        {REGISTRY_APICURIO_V3, 2, ERROR_RECORD, "not registered"},
        {REGISTRY_APICURIO_V3, 3, ERROR_TRANSIENT, "This is not a schema registry response"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        RegistryOptions options = {.url = server->url, .api = CASES[i].api};
        Registry *registry = registry_new(&options, nullptr);
        server->request_count = 0;
        for (int attempt = 0; attempt < 2; attempt++) {
            assert_false(find_schema(server, registry, CASES[i].id));
            assert_error(&server->error, CASES[i].kind, CASES[i].substring);
            assert_null(strstr(server->error.message, "hunter2"));
        }
        assert_int_equal(server->request_count, CASES[i].kind == ERROR_RECORD ? 1 : 2);
        registry_free(registry);
    }
}

static bool save_schema(void *context, const char *name, const char *text, Error *) {
    buffer_printf(context, "%s %s", name, text);
    return true;
}

static void inlines_references_and_stores_the_result(void **state) {
    Server *server = *state;
    RegistryOptions options = {.url = server->url};
    Registry *registry = registry_new(&options, &(SchemaStore){.context = &server->stored, .save = save_schema});
    assert_true(find_schema(server, registry, 2));
    assert_true(find_schema(server, registry, 2));
    assert_int_equal(server->request_count, 3);
    Arena arena = {};
    assert_string_equal(buffer_get_cstring(&server->stored),
                        arena_printf(&arena, "id:2 %s", buffer_get_cstring(&server->text)));
    const AvroNode *root = avro_schema_parse(&arena, (Bytes){server->text.data, server->text.size}, &server->error);
    assert_string_equal(root->members[0].node->name, "b.Address");
    assert_ptr_equal(root->members[0].node, root->members[1].node);
    assert_string_equal(root->members[2].node->name, "Kind");
    arena_free(&arena);
    registry_free(registry);
}

static void encrypt_rules_mark_the_fields_that_they_cover(void **state) {
    Server *server = *state;
    static const struct {
        int id;
        bool is_encrypted[3]; /* id, ssn and home */
    } CASES[] = {
        {20, {false, true, false}},  /* a tag in the schema */
        {21, {false, false, true}},  /* a tag in the metadata, on a nested field */
        {22, {true, true, true}},    /* a rule without tags */
        {23, {false, false, false}}, /* a disabled rule, and one of another type */
    };
    RegistryOptions options = {.url = server->url};
    Registry *registry = registry_new(&options, nullptr);
    Arena arena = {};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_true(find_schema(server, registry, CASES[i].id));
        const AvroNode *root = avro_schema_parse(&arena, (Bytes){server->text.data, server->text.size}, &server->error);
        RowPlan plan;
        row_plan_compile(&plan, &arena, root, nullptr, 0);
        for (size_t field = 0; field < COUNT_OF(CASES[i].is_encrypted); field++)
            assert_int_equal(plan.row_schema.fields[field].is_encrypted, CASES[i].is_encrypted[field]);
    }
    assert_false(find_schema(server, registry, 24));
    assert_error(&server->error, ERROR_FATAL, "ENCRYPT_PAYLOAD encrypts the entire payload");
    arena_free(&arena);
    registry_free(registry);
}

static void supports_the_apicurio_api(void **state) {
    Server *server = *state;
    static const RegistryApi APIS[] = {REGISTRY_CONFLUENT, REGISTRY_APICURIO_V2, REGISTRY_APICURIO_V3};
    for (size_t i = 0; i < COUNT_OF(APIS); i++) {
        RegistryApi api = APIS[i];
        RegistryOptions options = {.url = server->url, .api = api};
        Registry *registry = registry_new(&options, nullptr);
        SchemaId id = {api == REGISTRY_APICURIO_V3 ? SCHEMA_ID_CONTENT : SCHEMA_ID_GLOBAL, 1, 0};
        assert_int_equal(registry_find_schema(registry, id, nullptr, &server->text, &server->error),
                         api != REGISTRY_CONFLUENT);
        if (api == REGISTRY_CONFLUENT)
            assert_error(&server->error, ERROR_FATAL, "api: apicurio-v2");
        else
            assert_non_null(strstr(buffer_get_cstring(&server->text), "symbols"));
        registry_free(registry);
    }
}

static void sends_credentials_and_headers(void **state) {
    Server *server = *state;
    const char *headers[] = {"target-sr-cluster: one"};
    char url_without_credentials[sizeof server->url];
    snprintf(url_without_credentials, sizeof url_without_credentials, "http://%s", strchr(server->url, '@') + 1);
    const struct {
        RegistryOptions options;
        const char *expected_header;
    } CASES[] = {
        {{.url = server->url}, "Authorization: Basic bWU6aHVudGVyMg=="},
        {{.url = url_without_credentials, .user = "me", .password = "hunter2"},
         "Authorization: Basic bWU6aHVudGVyMg=="},
        {{.url = url_without_credentials, .token = "t0"}, "Authorization: Bearer t0"},
        {{.url = url_without_credentials, .headers = headers, .header_count = 1}, headers[0]},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Registry *registry = registry_new(&CASES[i].options, nullptr);
        assert_true(find_schema(server, registry, 1));
        assert_int_equal(server->request_count, i + 1);
        assert_non_null(strstr(server->request, CASES[i].expected_header));
        registry_free(registry);
    }
}

static void unreachable_registry_is_a_transient_error(void **state) {
    Server *server = *state;
    shutdown(server->listener, SHUT_RDWR);
    RegistryOptions options = {.url = server->url};
    Registry *registry = registry_new(&options, nullptr);
    assert_false(find_schema(server, registry, 1));
    assert_error(&server->error, ERROR_TRANSIENT, "could not reach the registry at http://127.0.0.1:");
    registry_free(registry);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(distinguishes_invalid_schemas_from_outages, start_server, stop_server),
        cmocka_unit_test_setup_teardown(inlines_references_and_stores_the_result, start_server, stop_server),
        cmocka_unit_test_setup_teardown(encrypt_rules_mark_the_fields_that_they_cover, start_server, stop_server),
        cmocka_unit_test_setup_teardown(supports_the_apicurio_api, start_server, stop_server),
        cmocka_unit_test_setup_teardown(sends_credentials_and_headers, start_server, stop_server),
        cmocka_unit_test_setup_teardown(unreachable_registry_is_a_transient_error, start_server, stop_server),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
