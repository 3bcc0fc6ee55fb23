/* Translates a JSON Schema into the format of connect_schema.h. It recovers the Connect types that Confluent's
 * JsonSchemaConverter records in `title` and in its `connect.` attributes. Constraints are not checked. */
#pragma once

#include "codecs/decoder.h"
#include "codecs/json/accessors.h"

/* Whether `json` is a JSON Schema, which no Avro schema is. */
bool json_schema_is_schema(const json_t *json);
/* Returns nullptr if the schema describes a value of any type, or an object without listing its properties. `options`
 * gives the nested paths, and is nullptr for a key. The caller releases the result. */
json_t *json_schema_translate(const json_t *schema, const DecoderOptions *options);
