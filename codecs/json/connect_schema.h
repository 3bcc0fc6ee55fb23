/* Translates a schema as Kafka Connect's JsonConverter writes it into the Avro schema that Connect's Avro converter
 * would write, so that both have the same types.
 *
 * json_schema.c and inference.c describe their rows in the same format, with three extensions: the attributes
 * JSON_FORM_ATTRIBUTE and "aliases", and the type "null". */
#pragma once

#include "codecs/avro/schema.h"

/* Returns nullptr on failure, with an ERROR_RECORD. The nodes are in `arena`. */
[[nodiscard]] const AvroNode *connect_schema_compile(Arena *arena, const json_t *schema, Error *error);
/* Returns a new schema of an optional value. `form` is one of the names of JsonForm, or nullptr. */
json_t *connect_schema_new(const char *type, const char *form);
/* Appends a field to a schema of the type "struct", and takes ownership of `field`. */
void connect_schema_add_field(json_t *schema, const char *name, json_t *field);
