/* Looks up writer schemas in the schema registry. Compares each with the copy in the SchemaStore, because a rebuilt
 * registry can assign an id to another schema. Uses the stored copy alone while the registry is unavailable.
 * Not thread-safe. */
#pragma once

#include "base/core/buffer.h"

typedef enum { REGISTRY_CONFLUENT, REGISTRY_APICURIO_V2, REGISTRY_APICURIO_V3 } RegistryApi;

/* Any of the strings may be nullptr. */
typedef struct {
    const char *url;
    RegistryApi api;
    const char *user, *password, *token;
    const char *ca_file, *cert_file, *key_file, *key_password;
    const char **headers; /* "Name: value" */
    size_t header_count;
} RegistryOptions;

/* Persists schemas between runs. `name` is from schema_id_format, and `text` is the schema with its references inlined.
 */
typedef struct {
    void *context;
    /* Succeeds and leaves `text` empty if `name` is unknown. */
    bool (*load)(void *context, const char *name, Buffer *text, Error *error);
    bool (*save)(void *context, const char *name, const char *text, Error *error);
    bool replaces_changed_schemas; /* if false, an id whose schema differs from the stored one is an ERROR_FATAL */
} SchemaStore;

typedef struct Registry Registry;

/* Borrows `options`. `store` is copied, and may be nullptr. */
Registry *registry_new(const RegistryOptions *options, const SchemaStore *store);
void registry_free(Registry *registry);
/* Closes the connection until it is next needed. */
void registry_disconnect(Registry *registry);

typedef enum {
    SCHEMA_ID_NONE,    /* bare Avro */
    SCHEMA_ID_CONTENT, /* Confluent's id, or Apicurio's content id */
    SCHEMA_ID_GLOBAL,  /* Apicurio's global id */
    SCHEMA_ID_GUID,
    SCHEMA_ID_FINGERPRINT,
} SchemaIdKind;

/* The identifier of a writer schema in a message. */
typedef struct {
    SchemaIdKind kind;
    int64_t number; /* of a GUID, the first half */
    int64_t rest;   /* of a GUID, the second half; otherwise 0 */
} SchemaId;

typedef struct {
    char text[64];
} SchemaName;

/* Returns id:47, global-id:47, guid:... or fingerprint:... These names are stored keys: do not change them. */
SchemaName schema_id_format(SchemaId id);

/* Replaces `text` with a valid, self-contained Avro schema, or a JSON Schema. `registry` and `subject` may be nullptr.
 * Fails with ERROR_RECORD if the schema is missing or invalid; with ERROR_FATAL if there is no registry or it denies
 * access; otherwise with ERROR_TRANSIENT. With a SchemaStore, "not found" is ERROR_TRANSIENT for the first few seconds,
 * because a registry node can lag behind the one that the producer used. */
[[nodiscard]] bool registry_find_schema(Registry *registry, SchemaId id, const char *subject, Buffer *text,
                                        Error *error);
/* Fails with ERROR_FATAL if `id`, which registry_find_schema has returned, now names another schema. */
[[nodiscard]] bool registry_revalidate(Registry *registry, SchemaId id, const char *subject, Error *error);
