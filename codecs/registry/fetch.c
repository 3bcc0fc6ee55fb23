#include "codecs/registry/fetch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "codecs/avro/limits.h"
#include "codecs/avro/schema.h"
#include "codecs/json/json_schema.h"
#include "codecs/registry/schema_inline.h"
#include "codecs/registry/schema_rules.h"

typedef struct {
    RegistryHttp *http;
    RegistryApi api;
    json_t *schemas; /* the requested schema, followed by those that it references */
    json_t *visited; /* the set of requested paths */
    size_t total_size;
    Buffer body;
    Error *error;
    json_t *root_response; /* Confluent's response for the requested schema */
} SchemaFetch;

static bool validate_schema(Bytes text, Error *error) {
    Arena arena = {};
    bool is_valid = avro_schema_parse(&arena, text, error) != nullptr;
    arena_free(&arena);
    return is_valid;
}

static bool report_invalid_response(SchemaFetch *fetch) {
    error_set(fetch->error, ERROR_TRANSIENT, "the response from the registry's url is not a schema registry response");
    return fail_with_hint(fetch->error,
                          "Check the registry's url and api, and any proxy or sign-in page in front of it.");
}

static bool request_path(SchemaFetch *fetch, const char *path, const char *suffix) {
    Buffer full_path = {};
    buffer_printf(&full_path, "%s%s", path, suffix);
    bool ok = registry_http_get(fetch->http, buffer_get_cstring(&full_path), &fetch->body, fetch->error);
    buffer_free(&full_path);
    return ok;
}

static bool add_schema(SchemaFetch *fetch, Bytes text) {
    fetch->total_size += text.size;
    if (fetch->total_size > MEBIBYTES(MAX_SCHEMA_MIB))
        return fail(fetch->error, ERROR_RECORD, "the schema is larger than the limit of %d MiB", MAX_SCHEMA_MIB);
    json_t *schema = avro_schema_parse_json(text, fetch->error);
    return schema && json_array_append_new(fetch->schemas, schema) == 0;
}

/* This and fetch_apicurio add one schema, and set `references` to the array of its references, if it has any. */
static bool fetch_confluent(SchemaFetch *fetch, const char *path, bool is_reference, json_t **references) {
    if (!request_path(fetch, path, is_reference ? "?deleted=true" : ""))
        return false;
    json_t *response = json_loads(buffer_get_cstring(&fetch->body), JSON_ALLOW_NUL, nullptr);
    const json_t *schema = json_object_get(response, "schema");
    const char *type = json_get_member_text(response, "schemaType");
    bool ok;
    if (!json_is_string(schema))
        ok = report_invalid_response(fetch);
    else if (type && strcmp(type, "AVRO") != 0 && strcmp(type, "JSON") != 0)
        ok = fail(fetch->error, ERROR_RECORD, "the schema type is %.20s, and only Avro and JSON are supported", type);
    else
        ok = add_schema(fetch, (Bytes){(const uint8_t *)json_string_value(schema), json_string_length(schema)});
    /* A JSON Schema need not declare that it is one. Its references to other subjects are read as jsonb. */
    if (ok && !is_reference && type && strcmp(type, "JSON") == 0)
        json_object_update_missing_new(json_array_get(fetch->schemas, 0), json_pack("{s:s}", "$schema", ""));
    else
        *references = json_incref(json_object_get(response, "references"));
    if (!is_reference)
        fetch->root_response = json_incref(response);
    json_decref(response);
    return ok;
}

static bool fetch_apicurio(SchemaFetch *fetch, const char *path, bool is_reference, json_t **references) {
    if (!request_path(fetch, path, is_reference && fetch->api == REGISTRY_APICURIO_V3 ? "/content" : ""))
        return false;
    /* The response is the bare schema. If it is invalid on its own, a valid list of references distinguishes a registry
     * from an unrelated web page. */
    Bytes text = {fetch->body.data, fetch->body.size};
    if (validate_schema(text, fetch->error))
        return add_schema(fetch, text);
    Buffer schema = fetch->body;
    fetch->body = (Buffer){};
    if (request_path(fetch, path, "/references")) {
        *references = json_loads(buffer_get_cstring(&fetch->body), 0, nullptr);
        if (!json_is_array(*references))
            report_invalid_response(fetch);
    }
    bool ok = json_is_array(*references) && add_schema(fetch, text);
    buffer_free(&schema);
    return ok;
}

static bool build_reference_path(const SchemaFetch *fetch, const json_t *reference, Buffer *path) {
    bool is_confluent = fetch->api == REGISTRY_CONFLUENT;
    const char *name = json_get_member_text(reference, is_confluent ? "subject" : "artifactId");
    const char *group = json_get_member_text(reference, "groupId"),
               *version = json_get_member_text(reference, "version");
    const json_t *number = json_object_get(reference, "version");
    if (!name || (!version && !json_is_integer(number)))
        return fail(fetch->error, ERROR_RECORD, "a reference lacks its name or version");
    if (!is_confluent) {
        buffer_add_text(path, "/groups");
        registry_http_add_escaped(path, "/", group ? group : "default");
    }
    buffer_add_text(path, is_confluent ? "/subjects" : "/artifacts");
    /* A reference without a context is in that of the schema that makes it; a context is written ":.NAME:". */
    const char *subject = json_get_member_text(fetch->root_response, "subject");
    const char *context_end = subject && *subject == ':' && *name != ':' ? strchr(subject + 1, ':') : nullptr;
    Buffer qualified_name = {};
    buffer_add(&qualified_name, subject, context_end ? (size_t)(context_end + 1 - subject) : 0);
    buffer_add_text(&qualified_name, name);
    registry_http_add_escaped(path, "/", buffer_get_cstring(&qualified_name));
    buffer_free(&qualified_name);
    buffer_add_text(path, "/versions");
    if (version)
        registry_http_add_escaped(path, "/", version);
    else
        buffer_printf(path, "/%" JSON_INTEGER_FORMAT, json_integer_value(number));
    return true;
}

static bool fetch_with_references(SchemaFetch *fetch, const char *path, bool is_reference) {
    if (json_object_get(fetch->visited, path))
        return true;
    if (json_object_size(fetch->visited) > MAX_REFERENCES)
        return fail(fetch->error, ERROR_RECORD, "the schema exceeds the limit of %d references", MAX_REFERENCES);
    json_object_set_new(fetch->visited, path, json_null());
    json_t *references = nullptr;
    bool ok = fetch->api == REGISTRY_CONFLUENT ? fetch_confluent(fetch, path, is_reference, &references)
                                               : fetch_apicurio(fetch, path, is_reference, &references);
    if (!ok && is_reference)
        error_add_context(fetch->error, "its reference %s", path);
    for (size_t i = 0; ok && i < json_array_size(references); i++) {
        Buffer next = {};
        ok = build_reference_path(fetch, json_array_get(references, i), &next) &&
             fetch_with_references(fetch, buffer_get_cstring(&next), true);
        buffer_free(&next);
    }
    json_decref(references);
    return ok;
}

static bool build_id_path(RegistryApi api, SchemaId id, Buffer *path, Error *error) {
    if (api == REGISTRY_CONFLUENT && id.kind == SCHEMA_ID_GLOBAL) {
        error_set(error, ERROR_FATAL, "Confluent's API cannot look up Apicurio's global ids");
        return fail_with_hint(
            error, "Under `registry`, set `api: apicurio-v2` (or apicurio-v3), and `url` to the server's root.");
    }
    if (api != REGISTRY_CONFLUENT && id.kind == SCHEMA_ID_GUID)
        return fail(error, ERROR_RECORD, "Apicurio's API cannot look up Confluent's GUIDs");
    if (id.kind == SCHEMA_ID_GUID)
        buffer_printf(path, "/schemas/guids/%s", schema_id_format(id).text + strlen("guid:"));
    else if (api == REGISTRY_CONFLUENT)
        buffer_printf(path, "/schemas/ids/%" PRId64, id.number);
    else
        buffer_printf(path, "/ids/%s/%" PRId64, id.kind == SCHEMA_ID_GLOBAL ? "globalIds" : "contentIds", id.number);
    return true;
}

static bool copy_json_schema(const SchemaFetch *fetch, Buffer *text) {
    if (schema_rules_has_encryption(fetch->root_response)) {
        error_set(fetch->error, ERROR_FATAL,
                  "a rule of the JSON Schema encrypts fields, which tidemark cannot decrypt");
        return fail_with_hint(fetch->error, "Read a topic that holds the decrypted records.");
    }
    char *json = json_dumps(json_array_get(fetch->schemas, 0), JSON_COMPACT);
    text->size = 0;
    buffer_add_text(text, json);
    free(json);
    return true;
}

bool registry_fetch_schema(RegistryHttp *http, RegistryApi api, SchemaId id, const char *subject, Buffer *text,
                           Error *error) {
    SchemaFetch fetch = {.http = http, .api = api, .schemas = json_array(), .visited = json_object(), .error = error};
    Buffer path = {};
    bool ok = build_id_path(api, id, &path, error);
    /* An id is unique only within a context, and the registry finds the context from the subject. */
    if (subject && api == REGISTRY_CONFLUENT && id.kind == SCHEMA_ID_CONTENT)
        registry_http_add_escaped(&path, "?subject=", subject);
    ok = ok && fetch_with_references(&fetch, buffer_get_cstring(&path), false);
    bool is_json_schema = ok && json_schema_is_schema(json_array_get(fetch.schemas, 0));
    if (is_json_schema)
        ok = copy_json_schema(&fetch, text);
    for (size_t i = 0; ok && !is_json_schema && i < json_array_size(fetch.schemas); i++)
        ok = schema_rules_mark_encrypted_fields(json_array_get(fetch.schemas, i), fetch.root_response, error);
    if (ok && !is_json_schema) {
        json_t *schema = json_incref(json_array_get(fetch.schemas, 0));
        json_array_remove(fetch.schemas, 0);
        ok = schema_inline_references(schema, fetch.schemas, text, error) &&
             validate_schema((Bytes){text->data, text->size}, error);
        json_decref(schema);
    }
    json_decref(fetch.schemas);
    json_decref(fetch.visited);
    json_decref(fetch.root_response);
    buffer_free(&fetch.body);
    buffer_free(&path);
    return ok;
}
