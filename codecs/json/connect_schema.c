#include "codecs/json/connect_schema.h"

#include "codecs/avro/limits.h"
#include "codecs/json/transcode.h"

typedef struct {
    json_t *fields_by_name; /* of the structs that are defined already */
    size_t generated_name_count;
    Arena scratch;
    Error *error;
} Translator;

static const struct {
    const char *connect_type, *avro_type;
} PRIMITIVE_TYPES[] = {{"int8", "int"},        {"int16", "int"},     {"int32", "int"},     {"int64", "long"},
                       {"float", "float"},     {"double", "double"}, {"float32", "float"}, {"float64", "double"},
                       {"boolean", "boolean"}, {"string", "string"}, {"bytes", "bytes"},   {"null", "null"}};

json_t *connect_schema_new(const char *type, const char *form) {
    return json_pack("{s:s, s:b, s:s*}", "type", type, "optional", true, JSON_FORM_ATTRIBUTE, form);
}

void connect_schema_add_field(json_t *schema, const char *name, json_t *field) {
    if (!json_object_get(schema, "fields"))
        json_object_set_new(schema, "fields", json_array());
    json_object_set_new(field, "field", json_string(name));
    json_array_append_new(json_object_get(schema, "fields"), field);
}

static json_t *translate_type(Translator *translator, const json_t *schema, int depth);

/* Avro writes a default of bytes as a string with one code point for each byte. */
static json_t *translate_default(Translator *translator, const json_t *field) {
    json_t *value = json_object_get(field, "default");
    Bytes bytes;
    if (strcmp(json_get_member_text(field, "type"), "bytes") != 0)
        return json_incref(value);
    if (!json_get_cstring(value) ||
        !json_decode_base64(&translator->scratch, bytes_from_cstring(json_get_cstring(value)), &bytes))
        return nullptr;
    Buffer text = {};
    for (const uint8_t *byte = bytes.data; byte < bytes.data + bytes.size; byte++) {
        if (*byte >= 0x80)
            buffer_add_byte(&text, 0xC0 | *byte >> 6);
        buffer_add_byte(&text, *byte >= 0x80 ? *byte & 0xBF : *byte);
    }
    value = json_stringn(buffer_get_cstring(&text), text.size);
    buffer_free(&text);
    return value;
}

static json_t *translate_fields(Translator *translator, const json_t *schemas, int depth) {
    json_t *fields = json_array();
    for (size_t i = 0; i < json_array_size(schemas); i++) {
        const json_t *schema = json_array_get(schemas, i);
        json_t *type = translate_type(translator, schema, depth + 1);
        if (!type) {
            json_decref(fields);
            return nullptr;
        }
        json_array_append_new(fields, json_pack("{s:O*, s:O*, s:o, s:o*}", "name", json_object_get(schema, "field"),
                                                "aliases", json_object_get(schema, "aliases"), "type", type, "default",
                                                translate_default(translator, schema)));
    }
    return fields;
}

/* Takes ownership of `fields`. Avro needs a unique name for each record. */
static json_t *make_record(Translator *translator, const char *name, json_t *fields) {
    if (!name || !*name || json_object_get(translator->fields_by_name, name))
        name = arena_printf(&translator->scratch, "tidemark.struct%zu", ++translator->generated_name_count);
    return fields ? json_pack("{s:s, s:s, s:s, s:o}", "type", "record", "name", name, "namespace", "", "fields", fields)
                  : nullptr;
}

/* A struct that is repeated becomes a reference, because an envelope's `before` and `after` must be one type. */
static json_t *translate_struct(Translator *translator, const json_t *schema, int depth) {
    const char *name = json_get_member_text(schema, "name");
    json_t *fields = json_object_get(schema, "fields");
    if (name && json_equal(json_object_get(translator->fields_by_name, name), fields))
        return json_sprintf(".%s", name);
    json_t *record = make_record(translator, name, translate_fields(translator, fields, depth));
    if (record)
        json_object_set(translator->fields_by_name, json_get_member_text(record, "name"), fields);
    return record;
}

static json_t *translate_map(Translator *translator, const json_t *schema, int depth) {
    const json_t *keys = json_object_get(schema, "keys"), *values = json_object_get(schema, "values");
    const char *key_type = json_get_member_text(keys, "type");
    if (key_type && strcmp(key_type, "string") == 0)
        return json_pack("{s:s, s:o}", "type", "map", "values", translate_type(translator, values, depth + 1));
    json_t *key = translate_type(translator, keys, depth + 1);
    json_t *value = translate_type(translator, values, depth + 1);
    json_t *entry =
        make_record(translator, nullptr,
                    json_pack("[{s:s, s:o}, {s:s, s:o}]", "name", "key", "type", key, "name", "value", "type", value));
    json_object_set_new(entry, JSON_FORM_ATTRIBUTE, json_string("pair"));
    return json_pack("{s:s, s:o}", "type", "array", "items", entry);
}

static json_t *translate_base_type(Translator *translator, const json_t *schema, const char *type, int depth) {
    if (strcmp(type, "struct") == 0)
        return translate_struct(translator, schema, depth);
    if (strcmp(type, "map") == 0)
        return translate_map(translator, schema, depth);
    if (strcmp(type, "array") == 0)
        return json_pack("{s:s, s:o}", "type", "array", "items",
                         translate_type(translator, json_object_get(schema, "items"), depth + 1));
    for (size_t i = 0; i < COUNT_OF(PRIMITIVE_TYPES); i++)
        if (strcmp(type, PRIMITIVE_TYPES[i].connect_type) == 0)
            return json_pack("{s:s, s:s}", "type", PRIMITIVE_TYPES[i].avro_type, "connect.type", type);
    error_set(translator->error, ERROR_RECORD, "Kafka Connect has no type \"%.40s\"", type);
    return nullptr;
}

/* json_pack returns nullptr if a value for `o` is nullptr, which propagates a failure. */
static json_t *translate_type(Translator *translator, const json_t *schema, int depth) {
    static const char *const ATTRIBUTES[][2] = {
        {"name", "connect.name"}, {"parameters", "connect.parameters"}, {JSON_FORM_ATTRIBUTE, JSON_FORM_ATTRIBUTE}};
    const char *type = json_get_member_text(schema, "type");
    if (!type || depth > MAX_NESTING_DEPTH) {
        error_set(translator->error, ERROR_RECORD, type ? "types nest too deeply" : "a type is missing");
        return nullptr;
    }
    json_t *avro_type = translate_base_type(translator, schema, type, depth);
    for (size_t i = 0; json_is_object(avro_type) && i < COUNT_OF(ATTRIBUTES); i++)
        json_object_set(avro_type, ATTRIBUTES[i][1], json_object_get(schema, ATTRIBUTES[i][0]));
    bool is_optional = depth && json_is_true(json_object_get(schema, "optional")) && strcmp(type, "null") != 0;
    return is_optional ? json_pack("[s, o]", "null", avro_type) : avro_type;
}

const AvroNode *connect_schema_compile(Arena *arena, const json_t *schema, Error *error) {
    Translator translator = {.fields_by_name = json_object(), .error = error};
    json_t *avro_schema = translate_type(&translator, schema, 0);
    const AvroNode *root = avro_schema ? avro_schema_compile(arena, avro_schema, error) : nullptr;
    json_decref(avro_schema);
    json_decref(translator.fields_by_name);
    arena_free(&translator.scratch);
    if (!root)
        error_add_context(error, "the schema is not valid");
    return root;
}
