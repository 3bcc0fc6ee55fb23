/* Private to writer.c: one schema, compiled both to AvroNodes and to the avro-c class that encodes its values. */
#pragma once

#include <avro.h>

#include "codecs/avro/schema.h"

typedef struct NodeDefinition NodeDefinition;

typedef struct {
    Arena arena;
    json_t *json;
    const AvroNode *root;
    NodeDefinition *definitions;
    size_t definition_count;
    avro_schema_t avro_schema;
    avro_value_iface_t *value_class;
} WriterSchema;

/* Keeps a reference to `json`. Fails with ERROR_RECORD. Call writer_schema_free even after a failure. */
[[nodiscard]] bool writer_schema_compile(WriterSchema *schema, json_t *json, Error *error);
void writer_schema_free(WriterSchema *schema);
/* Returns an attribute of the JSON that defines `node`, such as "precision", or nullptr if it has none. */
const json_t *writer_schema_get_attribute(const WriterSchema *schema, const AvroNode *node, const char *name);
