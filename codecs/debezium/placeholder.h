/* Detects the placeholder that Debezium sends for a large (TOASTed) value that an update did not change. Its encoding
 * depends on the column's type. */
#pragma once

#include "codecs/avro/cursor.h"

typedef struct {
    Bytes bytes;
    Bytes hstore;        /* the JSON text of a map from the placeholder to itself */
    Bytes uuid;          /* the text of its name-based UUID */
    Bytes json_forms[8]; /* what JsonConverter writes for it in each type of column */
} Placeholder;

/* `setting` is Debezium's unavailable.value.placeholder, or nullptr for its default. Fails with ERROR_CONFIG. */
[[nodiscard]] bool placeholder_init(Placeholder *placeholder, Arena *arena, const char *setting, Error *error);
/* If the next value is the placeholder, skips it and returns true. `node` must not be a union. */
bool placeholder_skip(const Placeholder *placeholder, AvroCursor *cursor, const AvroNode *node);

/* Whether `json`, the text of a value without a schema, is one of `json_forms`. */
static inline bool placeholder_matches_json(const Placeholder *placeholder, Bytes json) {
    for (size_t i = 0; json.size > placeholder->bytes.size && i < COUNT_OF(placeholder->json_forms); i++)
        if (bytes_equal(json, placeholder->json_forms[i]))
            return true;
    return false;
}
