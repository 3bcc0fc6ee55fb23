#include "codecs/debezium/text_key.h"

#include "base/core/scanner.h"
#include "base/core/text.h"
#include "codecs/avro/limits.h"
#include "codecs/json/tokens.h"

/* Bounds the memory for keys that are arbitrary JSON objects. */
constexpr size_t MAX_SCHEMA_COUNT = 64;

typedef struct {
    Arena *arena;
    const char **names;
    Value *values;
    size_t count;
} KeyFields;

static void append_field(KeyFields *fields, const char *name, Value value) {
    size_t name_count = fields->count;
    arena_append(fields->arena, fields->names, name_count, name);
    arena_append(fields->arena, fields->values, fields->count, value);
}

/* Returns the address after the `NAME=` at `start`, or nullptr if there is none. */
static const char *find_value_start(const char *start, const char *end) {
    const char *next = start;
    while (next < end && (ascii_is_letter(*next) || ascii_is_digit(*next) || *next == '_'))
        next++;
    return next > start && next < end && *next == '=' ? next + 1 : nullptr;
}

/* Values are not escaped, so a comma ends one only if `NAME=` follows it. */
static bool parse_struct(Scanner text, KeyFields *fields) {
    if (!scan_keyword(&text, "struct{") || scanner_is_at_end(&text) || *--text.end != '}')
        return false;
    for (const char *name = text.next, *end; name < text.end; name = end + 1) {
        const char *value = find_value_start(name, text.end);
        if (!value)
            return false;
        for (end = value; end < text.end && !(*end == ',' && find_value_start(end + 1, text.end));)
            end++;
        append_field(fields, arena_strndup(fields->arena, name, (size_t)(value - name - 1)),
                     (Value){(const uint8_t *)value, (int32_t)(end - value)});
    }
    return true;
}

static bool parse_json(Bytes text, Buffer *tokens, KeyFields *fields) {
    Error not_json;
    const JsonToken *root = text.size && *text.data == '{' ? json_tokenize(text, tokens, &not_json) : nullptr;
    const JsonToken *payload = json_token_find_path(root, "schema", fields->arena)
                                   ? json_token_find_path(root, "payload", fields->arena)
                                   : nullptr;
    const JsonToken *object = payload ? payload : root;
    if (!object || object->kind != TOKEN_OBJECT)
        return false;
    FOR_EACH_MEMBER(member, object) {
        const JsonToken *value = member + 1;
        Bytes name = json_token_get_string(member, fields->arena);
        Bytes scalar =
            value->kind == TOKEN_STRING ? json_token_get_string(value, fields->arena) : json_token_get_text(value);
        if (!text_is_valid_utf8_without_nul(name.data, name.size) || fields->count == MAX_JSON_FIELDS)
            return false;
        for (size_t i = 0; i < fields->count; i++)
            if (bytes_equal_cstring(name, fields->names[i]))
                return false;
        bool is_storable = value->kind != TOKEN_NULL && value->kind < TOKEN_ARRAY &&
                           text_is_valid_utf8_without_nul(scalar.data, scalar.size);
        append_field(fields, arena_strndup(fields->arena, name.data, name.size),
                     is_storable ? (Value){scalar.data, (int32_t)scalar.size} : NULL_VALUE);
    }
    return true;
}

static bool has_same_names(const RowSchema *row_schema, const KeyFields *fields) {
    for (size_t i = 0; row_schema->field_count == fields->count && i < row_schema->field_count; i++)
        if (strcmp(row_schema->fields[i].name, fields->names[i]) != 0)
            return false;
    return row_schema->field_count == fields->count;
}

static const RowSchema *intern_schema(TextKeyParser *parser, const KeyFields *fields) {
    for (size_t i = 0; i < parser->schema_count; i++)
        if (has_same_names(parser->schemas[i], fields))
            return parser->schemas[i];
    if (parser->schema_count == MAX_SCHEMA_COUNT)
        return nullptr;
    Field *schema_fields = arena_array(&parser->arena, Field, fields->count);
    for (size_t i = 0; i < fields->count; i++)
        schema_fields[i] = (Field){.name = arena_strdup(&parser->arena, fields->names[i]), .type.kind = TYPE_TEXT};
    RowSchema row_schema = {.fields = schema_fields, .field_count = fields->count, .is_untyped = true};
    arena_append(&parser->arena, parser->schemas, parser->schema_count,
                 arena_copy(&parser->arena, &row_schema, sizeof row_schema));
    return parser->schemas[parser->schema_count - 1];
}

bool text_key_parse(TextKeyParser *parser, Bytes text, Arena *arena, Change *key) {
    KeyFields fields = {.arena = arena};
    if (!(parse_struct(scanner_from_bytes(text.data, text.size), &fields) ||
          parse_json(text, &parser->tokens, &fields)) ||
        !fields.count)
        return false;
    *key = (Change){.row_schema = intern_schema(parser, &fields), .values = fields.values, .source_time = INSTANT_NONE};
    return key->row_schema;
}
