/* Encodes a JSON value as the Avro datum of a schema from connect_schema.h, so that JSON and Avro share one decoder:
 * the same types, limits and rules for Debezium. The JSON is as Kafka Connect's JsonConverter writes it. */
#pragma once

#include "codecs/debezium/placeholder.h"
#include "codecs/json/tokens.h"

/* Set the first five members, and zero-initialize the rest. */
typedef struct {
    Buffer *datum;
    Arena *arena;
    const Placeholder *placeholder; /* nullptr unless the schema is inferred, and so lacks the types that encode it */
    Error *error;
    bool requires_all_fields; /* of a record that is neither sparse nor open */

    size_t field_count;
    bool has_absent_field;
    /* For each field of the root record, and of its field `after`: the value, or nullptr if it is absent. */
    const JsonToken **root_values, **after_values;
} Transcoder;

/* Replaces the contents of `datum`. Fails with ERROR_RECORD if `value` does not match `root`. */
[[nodiscard]] bool json_transcode(Transcoder *transcoder, const AvroNode *root, const JsonToken *value);
/* Returns false if `text` is not base64. */
[[nodiscard]] bool json_decode_base64(Arena *arena, Bytes text, Bytes *bytes);
