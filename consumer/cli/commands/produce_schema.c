#include "consumer/cli/commands/produce_schema.h"

#include <stdlib.h>

#include "codecs/registry/http.h"

constexpr int64_t PLACEHOLDER_ID = 1; /* used before registration, and with a schema file that matches any id */

static json_t *load_schema_file(const char *path, Error *error) {
    json_error_t parse_error;
    json_t *json = json_load_file(path, JSON_DECODE_ANY | JSON_ALLOW_NUL, &parse_error);
    if (!json && parse_error.line > 0)
        error_set(error, ERROR_CONFIG, "%s:%d: not valid JSON: %s", path, parse_error.line, parse_error.text);
    else if (!json)
        error_set(error, ERROR_CONFIG, "%s", parse_error.text);
    return json;
}

static const SchemaFile *find_equal_schema_file(const json_t *json, const SerdeOptions *serde) {
    for (size_t i = 0; i < serde->schema_count; i++) {
        json_t *other = load_schema_file(serde->schemas[i].path, &(Error){0});
        bool is_equal = json_equal(json, other);
        json_decref(other);
        if (is_equal)
            return &serde->schemas[i];
    }
    return nullptr;
}

/* Returns the first schema file that has no id. The decoder uses it for any id, and queries the registry only if no
 * file matches. */
static const SchemaFile *find_default_schema_file(const SerdeOptions *serde) {
    for (size_t i = 0; i < serde->schema_count; i++)
        if (serde->schemas[i].id < 0)
            return &serde->schemas[i];
    return nullptr;
}

[[nodiscard]] static bool select_schema_id(ProduceSchema *schema, const SerdeOptions *serde,
                                           const RegistryOptions *registry, Error *error) {
    const SchemaFile *file = find_equal_schema_file(schema->json, serde),
                     *default_file = find_default_schema_file(serde);
    bool has_id = schema->framing != FRAMING_BARE && schema->framing != FRAMING_SINGLE_OBJECT;
    if (file && (!has_id || file->id >= 0)) {
        schema->id = file->id;
        return true;
    }
    if (!has_id || file != default_file || (!file && !registry->url)) {
        error_set(error, ERROR_CONFIG, "the dimension could not decode %ss that are encoded with this schema",
                  schema->side);
        return fail_with_hint(
            error, "%s",
            default_file || !has_id
                ? "The dimension decodes them with its configured schema file. Use that file."
                : "Add a registry to the config, or add the file to the dimension's `schema` or `key_schema`.");
    }
    schema->id = PLACEHOLDER_ID;
    schema->needs_registration =
        registry->url && registry->api == REGISTRY_CONFLUENT && schema->framing != FRAMING_APICURIO_LEGACY;
    if (file || schema->needs_registration)
        return true;
    error_set(error, ERROR_CONFIG, "schemas can be registered only through Confluent's API, for 4-byte ids");
    return fail_with_hint(error, "For Apicurio, use a url that ends in /apis/ccompat/v7 and `api: confluent`.");
}

bool produce_schema_open(ProduceSchema *schema, const char *path, const SerdeOptions *serde,
                         const ParseOptions *parse_options, const RegistryOptions *registry, Error *error) {
    if (!path && serde->schema_count != 1) {
        error_set(error, ERROR_CONFIG, "the dimension has %s schema file for its %ss",
                  serde->schema_count ? "more than one" : "no", schema->side);
        return fail_with_hint(error, "Specify an .avsc file with --%sschema.",
                              strcmp(schema->side, "key") == 0 ? "key-" : "");
    }
    if (!path)
        path = serde->schemas[0].path;
    schema->json = load_schema_file(path, error);
    if (!schema->json)
        return false;
    schema->writer = datum_writer_new(schema->json, parse_options, error);
    if (schema->writer && select_schema_id(schema, serde, registry, error))
        return true;
    error->kind = ERROR_CONFIG;
    return fail_with_context(error, "%s", path);
}

void produce_schema_close(ProduceSchema *schema) {
    datum_writer_free(schema->writer);
    json_decref(schema->json);
}

static char *build_request_body(const json_t *schema) {
    char *text = json_dumps(schema, JSON_COMPACT | JSON_ENCODE_ANY);
    json_t *request = json_pack("{ss}", "schema", text);
    free(text);
    text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    return text;
}

bool produce_schema_register(ProduceSchema *schema, const RegistryOptions *registry, const char *topic, Error *error) {
    if (!schema->needs_registration)
        return true;
    Buffer path = {0}, body = {0};
    buffer_printf(&path, "/subjects/%s-%s/versions", topic, schema->side);
    char *request = build_request_body(schema->json);
    RegistryHttp *http = registry_http_new(registry);
    bool ok = registry_http_post(http, buffer_get_cstring(&path), request, &body, error);
    json_t *reply = json_loads(buffer_get_cstring(&body), 0, nullptr), *id = json_object_get(reply, "id");
    schema->id = json_integer_value(id);
    schema->needs_registration = false;
    if (ok && (!json_is_integer(id) || schema->id < 0 || schema->id > INT32_MAX))
        ok = fail(error, ERROR_FATAL, "the registry's response has no valid schema id");
    if (!ok && json_get_member_text(reply, "message"))
        error_set_hint(error, "The registry responded: %s", json_get_member_text(reply, "message"));
    json_decref(reply);
    registry_http_free(http);
    free(request);
    buffer_free(&path);
    buffer_free(&body);
    return ok || fail_with_context(error, "could not register the schema under %s-%s", topic, schema->side);
}

bool produce_schema_write(const ProduceSchema *schema, const ExactJson *json, const json_t *value, Buffer *out,
                          Error *error) {
    out->size = 0;
    if (schema->framing == FRAMING_SINGLE_OBJECT) {
        uint64_t fingerprint = htole64(avro_schema_compute_fingerprint(datum_writer_get_schema(schema->writer)));
        buffer_add_text(out, "\xC3\x01");
        buffer_add(out, &fingerprint, sizeof fingerprint);
    } else if (schema->framing != FRAMING_BARE) {
        buffer_add_byte(out, 0);
        if (schema->framing == FRAMING_APICURIO_LEGACY)
            buffer_add_int64(out, schema->id);
        else
            buffer_add_int32(out, (int32_t)schema->id);
    }
    return datum_writer_write(schema->writer, json, value, out, error);
}
