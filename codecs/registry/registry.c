#include "codecs/registry/registry.h"

#include <inttypes.h>
#include <jansson.h>

#include <stdio.h>
#include <stdlib.h>

#include "base/time/instant.h"
#include "codecs/avro/schema.h"
#include "codecs/registry/fetch.h"

constexpr size_t NEGATIVE_CACHE_SIZE = 64;
constexpr int64_t NEGATIVE_CACHE_TTL_US = 10 * SECOND;
constexpr int64_t NOT_FOUND_TIMEOUT_US = 5 * SECOND;
/* Corrupt messages carry arbitrary ids, and waiting for each would stall the topic. */
constexpr int MAX_NOT_FOUND_TIMEOUTS = 3;
constexpr int64_t NOT_FOUND_TIMEOUT_WINDOW_US = MINUTE;
/* A request to an unavailable registry can block for seconds, so it is not repeated for schemas that are known. */
constexpr int64_t OUTAGE_BACKOFF_US = 30 * SECOND;

/* A cached failure, so that consecutive messages with one invalid id do not each cause a request. */
typedef struct {
    SchemaName name;
    int64_t expires_at;
    Error error;
} NegativeCacheEntry;

struct Registry {
    const RegistryOptions *options;
    SchemaStore store;
    RegistryHttp *http; /* see get_http */
    json_t *texts_by_name;
    NegativeCacheEntry negative_cache[NEGATIVE_CACHE_SIZE];
    size_t negative_cache_insert_count;
    SchemaName awaited_name; /* the id that is being retried after "not found" */
    int64_t awaited_since, last_timeout_at, outage_backoff_end;
    int timeout_count;
};

Registry *registry_new(const RegistryOptions *options, const SchemaStore *store) {
    Registry *registry = must_calloc(1, sizeof *registry);
    registry->options = options;
    if (store)
        registry->store = *store;

    registry->texts_by_name = json_object();
    return registry;
}

void registry_free(Registry *registry) {
    if (!registry)
        return;
    registry_http_free(registry->http);
    json_decref(registry->texts_by_name);

    free(registry);
}

void registry_disconnect(Registry *registry) {
    registry_http_free(registry->http);
    registry->http = nullptr;
}

/* Returns nullptr if there is no url. */
static RegistryHttp *get_http(Registry *registry) {
    if (!registry->http && registry->options && registry->options->url)
        registry->http = registry_http_new(registry->options);
    return registry->http;
}

SchemaName schema_id_format(SchemaId id) {
    SchemaName name;
    uint64_t high = (uint64_t)id.number, low = (uint64_t)id.rest;
    if (id.kind == SCHEMA_ID_GUID)
        snprintf(name.text, sizeof name.text,
                 "guid:%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64, high >> 32,
                 high >> 16 & 0xffff, high & 0xffff, low >> 48, low & 0xffffffffffff);
    else if (id.kind == SCHEMA_ID_FINGERPRINT)
        snprintf(name.text, sizeof name.text, "fingerprint:%016" PRIx64, high);
    else
        snprintf(name.text, sizeof name.text, "%sid:%" PRId64, id.kind == SCHEMA_ID_GLOBAL ? "global-" : "", id.number);
    return name;
}

static bool report_no_schema_source(SchemaId id, Error *error) {
    if (id.kind == SCHEMA_ID_FINGERPRINT) {
        error_set(error, ERROR_FATAL, "no schema file has this fingerprint");
        return fail_with_hint(error,
                              "Add the writer's .avsc file under the dimension's `schema` (for keys, `key_schema`).");
    }
    error_set(error, ERROR_FATAL, "no schema file has this id, and no registry is configured");
    return fail_with_hint(error,
                          "Add `registry: {url: ...}` to the config, or the writer's .avsc file under the dimension's "
                          "`schema` (for keys, `key_schema`).");
}

static NegativeCacheEntry *find_negative_entry(Registry *registry, const SchemaName *name) {
    for (size_t i = 0; i < NEGATIVE_CACHE_SIZE; i++)
        if (strcmp(registry->negative_cache[i].name.text, name->text) == 0)
            return &registry->negative_cache[i];
    return nullptr;
}

static bool should_retry_not_found(Registry *registry, const SchemaName *name) {
    int64_t now = monotonic_now();
    if (now - registry->last_timeout_at > NOT_FOUND_TIMEOUT_WINDOW_US)
        registry->timeout_count = 0;
    if (!registry->store.save || registry->timeout_count == MAX_NOT_FOUND_TIMEOUTS)
        return false;
    if (strcmp(registry->awaited_name.text, name->text) != 0) {
        registry->awaited_name = *name;
        registry->awaited_since = now;
    }
    if (now - registry->awaited_since < NOT_FOUND_TIMEOUT_US)
        return true;
    registry->timeout_count++;
    registry->last_timeout_at = now;
    return false;
}

static bool save_schema(Registry *registry, const SchemaName *name, Buffer *text, Error *error) {
    const SchemaStore *store = &registry->store;
    return !store->save || store->save(store->context, name->text, buffer_get_cstring(text), error);
}

static bool fetch_new_schema(Registry *registry, SchemaId id, const char *subject, Buffer *text, Error *error) {
    SchemaName name = schema_id_format(id);
    NegativeCacheEntry *entry = find_negative_entry(registry, &name);
    if (!get_http(registry))
        return report_no_schema_source(id, error);
    if (entry && entry->expires_at > monotonic_now()) {
        *error = entry->error;
        return false;
    }
    if (registry_fetch_schema(registry->http, registry->options->api, id, subject, text, error))
        return save_schema(registry, &name, text, error);
    if (error->code == ERROR_CODE_SCHEMA_NOT_FOUND && !entry && should_retry_not_found(registry, &name))
        error->kind = ERROR_TRANSIENT;
    if (error->kind != ERROR_RECORD)
        return false;
    if (!entry)
        entry = &registry->negative_cache[registry->negative_cache_insert_count++ % NEGATIVE_CACHE_SIZE];
    *entry = (NegativeCacheEntry){name, monotonic_now() + NEGATIVE_CACHE_TTL_US, *error};
    return false;
}

static bool are_equal_schemas(const char *first_text, const char *second_text) {
    Error invalid;
    json_t *first = avro_schema_parse_json(bytes_from_cstring(first_text), &invalid);
    json_t *second = avro_schema_parse_json(bytes_from_cstring(second_text), &invalid);
    bool is_equal = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return is_equal;
}

/* Returns whether the registry has another schema than `known_text` for `id`; if so, `text` contains it. */
static bool has_schema_changed(Registry *registry, SchemaId id, const char *subject, const char *known_text,
                               Buffer *text) {
    Error unavailable;
    if (!get_http(registry) || id.kind == SCHEMA_ID_GUID || monotonic_now() < registry->outage_backoff_end)
        return false;
    int64_t start = monotonic_now();
    if (registry_fetch_schema(registry->http, registry->options->api, id, subject, text, &unavailable))
        return !are_equal_schemas(known_text, buffer_get_cstring(text));
    if (monotonic_now() - start > SECOND)
        registry->outage_backoff_end = monotonic_now() + OUTAGE_BACKOFF_US;
    return false;
}

static bool report_changed_schema(Error *error) {
    error_set(error, ERROR_FATAL,
              "the registry now has another schema under this id than the one that decoded earlier messages");
    return fail_with_hint(
        error, "If the registry was rebuilt and the unread messages use its new ids, run with --refresh-schemas. "
               "Otherwise restore the registry, or set the writer's .avsc file under `schema`.");
}

/* `text` contains the stored schema. Replaces it with the registry's if that differs and the store allows it. */
static bool validate_stored_schema(Registry *registry, SchemaId id, const char *subject, Buffer *text, Error *error) {
    Buffer current = {};
    bool has_changed = has_schema_changed(registry, id, subject, buffer_get_cstring(text), &current);
    if (has_changed) {
        text->size = 0;
        buffer_add(text, current.data, current.size);
    }
    buffer_free(&current);
    SchemaName name = schema_id_format(id);
    return !has_changed || (registry->store.replaces_changed_schemas ? save_schema(registry, &name, text, error)
                                                                     : report_changed_schema(error));
}

static bool find_cached_or_new_schema(Registry *registry, SchemaId id, const char *subject, const SchemaName *name,
                                      Buffer *text, Error *error) {
    const json_t *cached = json_object_get(registry->texts_by_name, name->text);
    if (cached) {
        buffer_add_text(text, json_string_value(cached));
        return true;
    }
    const SchemaStore *store = &registry->store;
    if (store->load && !find_negative_entry(registry, name) && !store->load(store->context, name->text, text, error))
        return false;
    if (!(text->size ? validate_stored_schema : fetch_new_schema)(registry, id, subject, text, error))
        return false;
    json_object_set_new(registry->texts_by_name, name->text, json_string_nocheck(buffer_get_cstring(text)));
    return true;
}

bool registry_revalidate(Registry *registry, SchemaId id, const char *subject, Error *error) {
    SchemaName name = schema_id_format(id);
    Buffer current = {};

    const char *known_text = json_string_value(json_object_get(registry->texts_by_name, name.text));
    bool has_changed = has_schema_changed(registry, id, subject, known_text, &current);

    buffer_free(&current);
    return !has_changed || report_changed_schema(error) || fail_with_context(error, "schema %s", name.text);
}

bool registry_find_schema(Registry *registry, SchemaId id, const char *subject, Buffer *text, Error *error) {
    SchemaName name = schema_id_format(id);
    bool is_found;
    text->size = 0;
    if (!registry || id.kind == SCHEMA_ID_FINGERPRINT) {
        is_found = report_no_schema_source(id, error);
    } else {

        is_found = find_cached_or_new_schema(registry, id, subject, &name, text, error);
    }
    return is_found || fail_with_context(error, "schema %s", name.text);
}
