/* Makes a schema self-contained, by inlining the definition of each referenced type at its first use. */
#pragma once

#include "codecs/avro/schema.h"

/* Appends the result to `text`. `referenced` is an array of schemas. Modifies both JSON arguments. Fails with
 * ERROR_RECORD. */
[[nodiscard]] bool schema_inline_references(json_t *schema, json_t *referenced, Buffer *text, Error *error);
