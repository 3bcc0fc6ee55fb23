#include "codecs/avro/writer_schema.h"

#include <stdlib.h>

/* Links a node to its JSON, for the attributes that AvroNode does not keep. */
struct NodeDefinition {
    const AvroNode *node;
    const json_t *attributes;
};

/* Returns `definition_count` if `node` has no definition yet. */
static size_t find_definition_index(const WriterSchema *schema, const AvroNode *node) {
    size_t index = 0;
    while (index < schema->definition_count && schema->definitions[index].node != node)
        index++;
    return index;
}

const json_t *writer_schema_get_attribute(const WriterSchema *schema, const AvroNode *node, const char *name) {
    size_t index = find_definition_index(schema, node);
    assert(index < schema->definition_count);
    return json_object_get(schema->definitions[index].attributes, name);
}

static json_t *simplify_type(WriterSchema *schema, const AvroNode *node, const json_t *json);

static json_t *simplify_member(WriterSchema *schema, const AvroNode *node, const json_t *json, size_t index) {
    if (node->kind == AVRO_KIND_UNION)
        return simplify_type(schema, node->members[index].node, json_array_get(json, index));
    json_t *name = json_sprintf("m%zu", index);
    if (node->kind == AVRO_KIND_ENUM)
        return name;
    const json_t *field = json_array_get(json_object_get(json, "fields"), index);
    return json_pack("{so so}", "name", name, "type",
                     simplify_type(schema, node->members[index].node, json_object_get(field, "type")));
}

/* Returns an equivalent type with generated names and no defaults. avro-c rejects some valid names and defaults, and
 * needs neither for encoding. Also records the definition of each node. */
static json_t *simplify_type(WriterSchema *schema, const AvroNode *node, const json_t *json) {
    json = avro_unwrap_type_json(json);
    size_t index = find_definition_index(schema, node);
    const char *kind = avro_kind_get_name(node->kind), *name = arena_printf(&schema->arena, "t%zu", index);
    if (index < schema->definition_count && node->name)
        return json_string(name);
    arena_append(&schema->arena, schema->definitions, schema->definition_count, (NodeDefinition){node, json});
    if (avro_kind_is_primitive(node->kind))
        return json_string(kind);
    if (node->kind == AVRO_KIND_FIXED)
        return json_pack("{ss ss sI}", "type", kind, "name", name, "size", (json_int_t)node->size);
    if (node->kind == AVRO_KIND_ARRAY || node->kind == AVRO_KIND_MAP) {
        const char *key = node->kind == AVRO_KIND_ARRAY ? "items" : "values";
        return json_pack("{ss so}", "type", kind, key, simplify_type(schema, node->item, json_object_get(json, key)));
    }
    json_t *members = json_array();
    for (size_t i = 0; i < node->count; i++)
        json_array_append_new(members, simplify_member(schema, node, json, i));
    if (node->kind == AVRO_KIND_UNION)
        return members;
    return json_pack("{ss ss so}", "type", kind, "name", name, node->kind == AVRO_KIND_ENUM ? "symbols" : "fields",
                     members);
}

bool writer_schema_compile(WriterSchema *schema, json_t *json, Error *error) {
    *schema = (WriterSchema){.json = json_incref(json)};
    char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    schema->root = avro_schema_parse(&schema->arena, bytes_from_cstring(text ? text : ""), error);
    free(text);
    if (!schema->root)
        return false;
    json_t *simplified = simplify_type(schema, schema->root, json);
    text = json_dumps(simplified, JSON_COMPACT | JSON_ENCODE_ANY);
    if (text && avro_schema_from_json_length(text, strlen(text), &schema->avro_schema) == 0)
        schema->value_class = avro_generic_class_from_schema(schema->avro_schema);
    free(text);
    json_decref(simplified);
    return schema->value_class || fail(error, ERROR_RECORD, "avro-c cannot write this schema: %s", avro_strerror());
}

void writer_schema_free(WriterSchema *schema) {
    if (schema->value_class)
        avro_value_iface_decref(schema->value_class);
    if (schema->avro_schema)
        avro_schema_decref(schema->avro_schema);
    json_decref(schema->json);
    arena_free(&schema->arena);
}
