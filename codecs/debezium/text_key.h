/* Parses message keys that a Kafka Connect converter has printed as text with named fields: `Struct{id=1}`
 * (StringConverter), and `{"id":1}` with or without a schema (JsonConverter). Unlike connect_header.h, it has no Avro
 * schema, so the field names come from the text. */
#pragma once

#include "base/value/change.h"

/* Zero-initialize it, and free `arena` and `tokens` when done. */
typedef struct {
    Arena arena;
    const RowSchema **schemas; /* one for each list of field names */
    size_t schema_count;
    Buffer tokens;
} TextKeyParser;

/* Sets `key->row_schema`, which is untyped and owned by `parser`, and `key->values`, which borrow from `text` and
 * `arena`. Returns false if `text` has neither form. `text` must be valid UTF-8. */
[[nodiscard]] bool text_key_parse(TextKeyParser *parser, Bytes text, Arena *arena, Change *key);
