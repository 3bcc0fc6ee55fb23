/* Decodes the messages of one topic into changes. Not thread-safe.
 * Errors: ERROR_RECORD for an invalid message; ERROR_TRANSIENT while the registry is unavailable (retry the same
 * message); ERROR_FATAL if no message of the topic can be decoded with these options. */
#pragma once

#include "base/value/change.h"
#include "codecs/registry/registry.h"

typedef enum { FORMAT_FLAT, FORMAT_DEBEZIUM } Format;

typedef enum { SERIALIZATION_AVRO, SERIALIZATION_JSON } Serialization;

/* How a key or a value identifies its writer schema. JSON may also lack the prefix. */
typedef enum {
    FRAMING_CONFLUENT,       /* a zero byte and a 4-byte id, or the id or GUID in a header */
    FRAMING_APICURIO,        /* Apicurio 3: a zero byte and a 4-byte content id, or an id in a header */
    FRAMING_APICURIO_LEGACY, /* Apicurio 2: an id in a header, or a zero byte and an 8-byte global id */
    FRAMING_SINGLE_OBJECT,   /* Avro's single-object encoding, with the fingerprint of a schema file */
    FRAMING_BARE,            /* no prefix; there is exactly one schema file */

    FRAMING_TEXT,     /* keys only: the bytes are the key's text */
    FRAMING_AS_VALUE, /* keys only: the value's framing, or text if the key lacks that framing's prefix */
} Framing;

/* A local .avsc file. `id` is the schema id in the messages, or -1 to use the file for any id. */
typedef struct {
    const char *path;
    int64_t id;
} SchemaFile;

typedef struct {
    Framing framing;
    SchemaFile *schemas;
    size_t schema_count;
} SerdeOptions;

/* What the config states about a JSON field whose schema is inferred. */
typedef struct {
    const char *name;
    const char *sql_type, *previous_name; /* may be nullptr */
} StatedField;

typedef struct {
    Format format;
    Serialization serialization;
    SerdeOptions key, value;
    /* Nested fields, such as "address.city". Each path that a schema has becomes an extra Field of that name. */
    const char **paths;
    size_t path_count;
    bool replaces_invalid_text;    /* replace NUL and invalid UTF-8, instead of returning SIZE_INVALID */
    bool reads_previous_values;    /* decode the `before` image of updates */
    const char *unavailable_value; /* Debezium's placeholder, decoded as SIZE_UNCHANGED; nullptr for its default */
    bool reads_source_block;
    bool is_from_pattern; /* the topic may be one of a connector's own, whose messages are then CHANGE_CONTROL */

    /* For JSON. */
    bool reads_absent_as_null; /* instead of SIZE_MISSING */
    StatedField *stated_fields;
    size_t stated_field_count;
    const char **known_fields; /* are in the schema of flat objects before one has them, wherever a run starts */
    size_t known_field_count;
    const char *const *key_fields;
    size_t key_field_count;
} DecoderOptions;

typedef struct Decoder Decoder;

/* Borrows its arguments, and reads the schema files. `topic` selects the registry context, and may be nullptr. */
[[nodiscard]] Decoder *decoder_new(const DecoderOptions *options, Registry *registry, const char *topic, Error *error);

/* Makes the next use of each schema id check with the registry that the id still has the same schema. */
void decoder_expire_schemas(Decoder *decoder);
void decoder_free(Decoder *decoder);

/* Values borrow from `arena`, from the message, and (enum symbols) from the decoder. */
[[nodiscard]] bool decoder_decode_value(Decoder *decoder, const Message *message, Arena *arena, Change *change,
                                        Error *error);
/* Sets `row_schema` and `values`. A primitive key, or text without named fields, yields one field named "". */
[[nodiscard]] bool decoder_decode_key(Decoder *decoder, const Message *message, Arena *arena, Change *key,
                                      Error *error);
/* Decodes the row's previous key, for an insert with `key_changed`. The result has `key_schema`, that of the new key.
 */
[[nodiscard]] bool decoder_decode_old_key(Decoder *decoder, const Message *message, const RowSchema *key_schema,
                                          Arena *arena, Change *key, Error *error);
