#include "codecs/avro/schema.h"

#include "codecs/avro/default.h"
#include "codecs/avro/limits.h"
#include "codecs/avro/type_mapping.h"

typedef struct {
    Arena *arena;
    json_t *indexes_by_name; /* full name -> index in `named_types` */
    AvroNode **named_types;
    size_t named_type_count;
    int depth;
    Error *error;
} SchemaParser;

static const char *const KIND_NAMES[] = {
    [AVRO_KIND_NULL] = "null",   [AVRO_KIND_BOOLEAN] = "boolean", [AVRO_KIND_INT] = "int",
    [AVRO_KIND_LONG] = "long",   [AVRO_KIND_FLOAT] = "float",     [AVRO_KIND_DOUBLE] = "double",
    [AVRO_KIND_BYTES] = "bytes", [AVRO_KIND_STRING] = "string",   [AVRO_KIND_RECORD] = "record",
    [AVRO_KIND_ENUM] = "enum",   [AVRO_KIND_FIXED] = "fixed",     [AVRO_KIND_ARRAY] = "array",
    [AVRO_KIND_MAP] = "map",     [AVRO_KIND_UNION] = "union",
};

const char *avro_kind_get_name(AvroKind kind) {
    return KIND_NAMES[kind];
}

int avro_find_field(const AvroNode *record, const char *name) {
    for (size_t i = 0; record->kind == AVRO_KIND_RECORD && i < record->count; i++)
        if (strcmp(record->members[i].name, name) == 0)
            return (int)i;
    return -1;
}

const char *avro_qualify_name(Arena *arena, const char *name, const char *namespace) {
    if (*namespace && !strchr(name, '.'))
        return arena_printf(arena, "%s.%s", namespace, name);
    return arena_strdup(arena, name + (*name == '.'));
}

const char *avro_get_defined_name(Arena *arena, const json_t *definition, const char *namespace) {
    const char *name = json_get_member_text(definition, "name");
    const char *own_namespace = json_get_member_text(definition, "namespace");
    const char *full_name =
        name && *name ? avro_qualify_name(arena, name, own_namespace ? own_namespace : namespace) : nullptr;
    return full_name && strlen(full_name) <= MAX_NAME_BYTES ? full_name : nullptr;
}

const char *avro_get_namespace(Arena *arena, const char *full_name) {
    const char *dot = strrchr(full_name, '.');
    return dot ? arena_strndup(arena, full_name, (size_t)(dot - full_name)) : "";
}

const json_t *avro_unwrap_type_json(const json_t *json) {
    while (json_is_object(json) && !json_is_string(json_object_get(json, "type")))
        json = json_object_get(json, "type");
    return json;
}

static const AvroNode *parse_type(SchemaParser *parser, const json_t *json, const char *namespace);

static bool register_named_type(SchemaParser *parser, AvroNode *node, const json_t *json, const char *namespace) {
    node->name = avro_get_defined_name(parser->arena, json, namespace);
    if (!node->name)
        return fail(parser->error, ERROR_RECORD, "a %s needs a name of 1 to %d bytes", KIND_NAMES[node->kind],
                    MAX_NAME_BYTES);
    if (json_object_get(parser->indexes_by_name, node->name))
        return fail(parser->error, ERROR_RECORD, "type \"%s\" is defined twice", node->name);
    json_object_set_new(parser->indexes_by_name, node->name, json_integer((json_int_t)parser->named_type_count));
    arena_append(parser->arena, parser->named_types, parser->named_type_count, node);
    return true;
}

static bool allocate_members(SchemaParser *parser, AvroNode *node, const json_t *list, const char *attribute_name) {
    if (!json_is_array(list))
        return fail(parser->error, ERROR_RECORD, "\"%s\" has no list of %s", node->name, attribute_name);
    node->count = json_array_size(list);
    node->members = arena_array(parser->arena, AvroMember, node->count);
    return true;
}

static bool parse_field(SchemaParser *parser, AvroMember *field, const json_t *json, const char *namespace,
                        json_t *seen_names) {
    const char *name = json_get_member_text(json, "name");
    if (!name || !*name)
        return fail(parser->error, ERROR_RECORD, "a field has no name");
    if (json_object_get(seen_names, name))
        return fail(parser->error, ERROR_RECORD, "field \"%s\" appears twice", name);
    json_object_set_new(seen_names, name, json_null());
    field->name = arena_strdup(parser->arena, name);
    field->name_size = strlen(name);

    const json_t *aliases = json_object_get(json, "aliases");
    for (size_t i = 0; i < json_array_size(aliases); i++) {
        const char *alias = json_get_cstring(json_array_get(aliases, i));
        if (alias)
            arena_append(parser->arena, field->aliases, field->alias_count, arena_strdup(parser->arena, alias));
    }
    field->node = parse_type(parser, json_object_get(json, "type"), namespace);
    if (!field->node && parser->depth == 1)
        error_add_context(parser->error, "field \"%s\"", name);
    if (!field->node)
        return false;
    field->default_datum = avro_encode_default(parser->arena, field->node, json_object_get(json, "default"));
    field->is_encrypted = json_is_true(json_object_get(json, ENCRYPTED_ATTRIBUTE));
    return true;
}

static bool parse_fields(SchemaParser *parser, AvroNode *node, const json_t *fields) {
    bool ok = allocate_members(parser, node, fields, "fields");
    const char *namespace = avro_get_namespace(parser->arena, node->name);
    json_t *seen_names = json_object();
    for (size_t i = 0; ok && i < node->count; i++)
        ok = parse_field(parser, &node->members[i], json_array_get(fields, i), namespace, seen_names);
    json_decref(seen_names);
    return ok;
}

static bool parse_symbols(SchemaParser *parser, AvroNode *node, const json_t *symbols) {
    if (!allocate_members(parser, node, symbols, "symbols"))
        return false;
    for (size_t i = 0; i < node->count; i++) {
        const char *symbol = json_get_cstring(json_array_get(symbols, i));
        if (!symbol)
            return fail(parser->error, ERROR_RECORD, "enum \"%s\" has a symbol that is not a string", node->name);
        node->members[i].name = arena_strdup(parser->arena, symbol);
    }
    return true;
}

static bool parse_size(SchemaParser *parser, AvroNode *node, const json_t *json) {
    int32_t size = json_get_nonnegative_int32(json);
    if (size < 0)
        return fail(parser->error, ERROR_RECORD, "fixed \"%s\" has no valid size", node->name);
    node->size = (size_t)size;
    return true;
}

static bool parse_branches(SchemaParser *parser, AvroNode *node, const json_t *branches, const char *namespace) {
    if (!allocate_members(parser, node, branches, "branches"))
        return false;
    for (size_t i = 0; i < node->count; i++) {
        const AvroNode *branch = parse_type(parser, json_array_get(branches, i), namespace);
        if (!branch)
            return false;
        if (branch->kind == AVRO_KIND_UNION)
            return fail(parser->error, ERROR_RECORD, "a union directly contains another union");
        node->members[i].node = branch;
    }
    return true;
}

static bool parse_contents(SchemaParser *parser, AvroNode *node, const json_t *json, const char *namespace) {
    switch (node->kind) {
    case AVRO_KIND_RECORD:
        return register_named_type(parser, node, json, namespace) &&
               parse_fields(parser, node, json_object_get(json, "fields"));
    case AVRO_KIND_ENUM:
        return register_named_type(parser, node, json, namespace) &&
               parse_symbols(parser, node, json_object_get(json, "symbols"));
    case AVRO_KIND_FIXED:
        return register_named_type(parser, node, json, namespace) &&
               parse_size(parser, node, json_object_get(json, "size"));
    case AVRO_KIND_ARRAY:
    case AVRO_KIND_MAP:
        node->item =
            parse_type(parser, json_object_get(json, node->kind == AVRO_KIND_MAP ? "values" : "items"), namespace);
        return node->item != nullptr;
    case AVRO_KIND_UNION:
        return parse_branches(parser, node, json, namespace);
    default:
        return true;
    }
}

static const AvroNode *parse_node(SchemaParser *parser, AvroKind kind, const json_t *json, const char *namespace) {
    AvroNode *node = arena_array(parser->arena, AvroNode, 1);
    /* Initialize these first: the fields of a recursive record read them before the record is complete. */
    *node = (AvroNode){.kind = kind, .decode_kind = DECODE_JSON, .type = {.kind = TYPE_JSONB}};
    int depth_increment = kind != AVRO_KIND_UNION && !avro_kind_is_primitive(kind);
    parser->depth += depth_increment;
    bool ok = parser->depth <= MAX_NESTING_DEPTH
                  ? parse_contents(parser, node, json, namespace)
                  : fail(parser->error, ERROR_RECORD, "types nest deeper than the limit of %d", MAX_NESTING_DEPTH);
    parser->depth -= depth_increment;
    if (!ok)
        return nullptr;
    node->has_encrypted_field = node->item && node->item->has_encrypted_field;
    for (size_t i = 0; kind != AVRO_KIND_ENUM && i < node->count; i++)
        node->has_encrypted_field |= node->members[i].is_encrypted || node->members[i].node->has_encrypted_field;
    avro_assign_decode_kind(parser->arena, node, json);
    return node;
}

static const AvroNode *find_named_type(SchemaParser *parser, const char *name, const char *namespace) {
    const json_t *index = json_object_get(parser->indexes_by_name, avro_qualify_name(parser->arena, name, namespace));
    if (!index)
        index = json_object_get(parser->indexes_by_name, name);
    if (index && parser->named_types)
        return parser->named_types[json_integer_value(index)];
    error_set(parser->error, ERROR_RECORD, "type \"%s\" is not defined", name);
    return nullptr;
}

static const AvroNode *parse_type(SchemaParser *parser, const json_t *json, const char *namespace) {
    json = avro_unwrap_type_json(json);
    if (json_is_array(json))
        return parse_node(parser, AVRO_KIND_UNION, json, namespace);
    const char *name = json_is_object(json) ? json_get_member_text(json, "type") : json_get_cstring(json);
    if (!name) {
        error_set(parser->error, ERROR_RECORD, "a type is missing");
        return nullptr;
    }
    for (AvroKind kind = 0; kind < COUNT_OF(KIND_NAMES); kind++) {
        /* A complex type needs an object for its attributes, and a union has no type name. */
        bool is_allowed = avro_kind_is_primitive(kind) || (json_is_object(json) && kind != AVRO_KIND_UNION);
        if (is_allowed && strcmp(name, KIND_NAMES[kind]) == 0)
            return parse_node(parser, kind, json, namespace);
    }
    if (json_is_object(json) && strcmp(name, "error") == 0)
        return parse_node(parser, AVRO_KIND_RECORD, json, namespace);
    return find_named_type(parser, name, namespace);
}

json_t *avro_schema_parse_json(Bytes text, Error *error) {
    if (text.size > MEBIBYTES(MAX_SCHEMA_MIB)) {
        error_set(error, ERROR_RECORD, "the schema is larger than the limit of %d MiB", MAX_SCHEMA_MIB);
        return nullptr;
    }
    /* Defaults can contain NUL (a decimal zero) and integers that exceed 64 bits. */
    const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
    const char *start = text.size ? (const char *)text.data : "";
    json_error_t parse_error;
    json_t *json = json_loadb(start, text.size, flags, &parse_error);
    if (!json && json_error_code(&parse_error) == json_error_numeric_overflow)
        json = json_loadb(start, text.size, flags | JSON_DECODE_INT_AS_REAL, &parse_error);
    if (!json)
        error_set(error, ERROR_RECORD, "not an Avro schema: invalid JSON at line %d: %s", parse_error.line,
                  parse_error.text);
    return json;
}

const AvroNode *avro_schema_compile(Arena *arena, const json_t *json, Error *error) {
    SchemaParser parser = {.arena = arena, .indexes_by_name = json_object(), .error = error};
    const AvroNode *root = parse_type(&parser, json, "");
    json_decref(parser.indexes_by_name);
    return root;
}

const AvroNode *avro_schema_parse(Arena *arena, Bytes text, Error *error) {
    json_t *json = avro_schema_parse_json(text, error);
    if (!json)
        return nullptr;
    const AvroNode *root = avro_schema_compile(arena, json, error);
    if (!root)
        error_add_context(error, "not a valid Avro schema");
    json_decref(json);
    return root;
}
