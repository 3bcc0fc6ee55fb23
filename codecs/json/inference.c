#include "codecs/json/inference.h"

#include <strings.h>

#include "base/core/text.h"
#include "codecs/avro/limits.h"
#include "codecs/json/connect_schema.h"

void inference_free(SchemaInference *inference) {
    json_decref(inference->row);
    json_decref(inference->source);
    json_decref(inference->transaction);
}

/* The pipeline parses the text as the column's type, whatever JSON type it had. */
static json_t *describe_stated_type(const char *sql_type) {
    if (strchr(sql_type, '['))
        return json_pack("{s:s, s:b, s:o}", "type", "array", "optional", true, "items",
                         connect_schema_new("string", "text"));
    return connect_schema_new("string", strncasecmp(sql_type, "json", strlen("json")) == 0 ? "any" : "text");
}

static json_t *describe_value(const JsonToken *value, json_t *previous) {
    const char *previous_form = json_get_member_text(previous, JSON_FORM_ATTRIBUTE);
    switch (value->kind) {
    case TOKEN_NULL:
        return previous ? json_incref(previous) : connect_schema_new("null", "unknown");
    case TOKEN_BOOLEAN:
        return connect_schema_new("boolean", nullptr);
    case TOKEN_INTEGER:
        return previous_form && strcmp(previous_form, "number") == 0 ? json_incref(previous)
                                                                     : connect_schema_new("int64", nullptr);
    case TOKEN_NUMBER:
        return connect_schema_new("string", "number");
    case TOKEN_STRING:
        return connect_schema_new("string", nullptr);
    default:
        return connect_schema_new("string", "container");
    }
}

static const StatedField *find_stated_field(const DecoderOptions *options, const char *name) {
    for (size_t i = 0; options && i < options->stated_field_count; i++) {
        const StatedField *field = &options->stated_fields[i];
        if (strcasecmp(field->name, name) == 0 || (field->previous_name && strcasecmp(field->previous_name, name) == 0))
            return field;
    }
    return nullptr;
}

/* Names match in any letter case, as they do for columns. Returns the name under which `fields` has the field. */
static const char *set_field(json_t *fields, const char *name, const JsonToken *value, const DecoderOptions *options) {
    const StatedField *stated = find_stated_field(options, name);
    const char *known_name;
    json_t *previous = nullptr, *field;
    name = stated && stated->previous_name ? stated->name : name;
    json_object_foreach(fields, known_name, field) {
        if (strcasecmp(known_name, name) == 0) {
            name = known_name;
            previous = field;
            break;
        }
    }
    field = stated && stated->sql_type ? describe_stated_type(stated->sql_type) : describe_value(value, previous);
    if (stated && stated->previous_name)
        json_object_set_new(field, "aliases", json_pack("[s]", stated->previous_name));
    json_object_set_new(fields, name, field);
    return name;
}

void inference_declare_field(SchemaInference *inference, const char *name) {
    inference->row = inference->row ? inference->row : json_object();
    set_field(inference->row, name, &JSON_NULL_TOKEN, inference->options);
}

/* `options` is nullptr unless `object` is a row. Unless `names` is nullptr, adds the names of the fields to that set.
 */
static bool add_members(json_t *fields, json_t *names, const JsonToken *object, const DecoderOptions *options,
                        Arena *scratch, Error *error) {
    size_t member_count = 0;
    if (!object)
        return true;
    FOR_EACH_MEMBER(member, object) {
        Bytes name = json_token_get_string(member, scratch);
        if (!name.size || name.size > MAX_NAME_BYTES || !text_is_valid_utf8_without_nul(name.data, name.size))
            return fail(error, ERROR_RECORD, "a field's name is not 1 to %d bytes of valid UTF-8", MAX_NAME_BYTES);
        json_object_set_new(names, set_field(fields, arena_strndup(scratch, name.data, name.size), member + 1, options),
                            json_null());
        if (json_object_size(fields) > MAX_JSON_FIELDS || ++member_count > MAX_JSON_FIELDS)
            return fail(error, ERROR_RECORD, "the objects have more than the limit of %d fields", MAX_JSON_FIELDS);
    }
    for (size_t i = 0; options && i < options->path_count; i++) {
        const char *path = options->paths[i];
        const JsonToken *value = json_token_find_nested_value(object, path, scratch);
        if (value && !json_token_find_member(object, bytes_from_cstring(path), scratch))
            json_object_set_new(names, set_field(fields, path, value, options), json_null());
    }
    return true;
}

/* Has only the fields in the set `names`, or if that is nullptr, is sparse and has all. */
static json_t *describe_struct(json_t *fields, const json_t *names, const char *name) {
    json_t *schema = connect_schema_new("struct", names ? nullptr : "sparse"), *field;
    const char *field_name;
    json_object_set_new(schema, "name", json_string(name));
    json_object_set_new(schema, "fields", json_array());
    json_object_foreach(fields, field_name, field) {
        if (!names || json_object_get(names, field_name))
            connect_schema_add_field(schema, field_name, json_copy(field));
    }
    return schema;
}

static const JsonToken *find_member(const JsonToken *object, const char *name, TokenKind kind, Arena *scratch) {
    const JsonToken *value = json_token_find_member(object, bytes_from_cstring(name), scratch);
    return value && value->kind == kind ? value : nullptr;
}

/* A truncation has neither image, and a logical decoding message has `message` instead. */
static bool is_envelope(const JsonToken *object, Arena *scratch) {
    static const char *const CONTENTS[] = {"after", "before", "message"};
    const JsonToken *source = find_member(object, "source", TOKEN_OBJECT, scratch);
    bool has_contents = find_member(source, "connector", TOKEN_STRING, scratch);
    for (size_t i = 0; i < COUNT_OF(CONTENTS); i++)
        has_contents |= find_member(object, CONTENTS[i], TOKEN_OBJECT, scratch) ||
                        find_member(object, CONTENTS[i], TOKEN_NULL, scratch);
    return source && has_contents && find_member(object, "op", TOKEN_STRING, scratch);
}

static json_t *add_envelope(SchemaInference *inference, const JsonToken *object, Arena *scratch, Error *error) {
    json_t *columns = json_object();
    const struct {
        const char *member, *record_name;
        json_t *fields, *names;
    } parts[] = {{"before", "json", inference->row, columns},
                 {"after", "json", inference->row, columns},
                 {"source", "source", inference->source, nullptr},
                 {"transaction", "transaction", inference->transaction, nullptr}};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(parts); i++)
        ok = add_members(parts[i].fields, parts[i].names, find_member(object, parts[i].member, TOKEN_OBJECT, scratch),
                         parts[i].names ? inference->options : nullptr, scratch, error);
    json_t *schema = ok ? connect_schema_new("struct", "open") : nullptr;
    for (size_t i = 0; ok && i < COUNT_OF(parts); i++)
        connect_schema_add_field(schema, parts[i].member,
                                 describe_struct(parts[i].fields, parts[i].names, parts[i].record_name));
    if (ok)
        connect_schema_add_field(schema, "op", json_pack("{s:s}", "type", "string"));
    json_decref(columns);
    return schema;
}

/* An unrelated object must not add its fields to the table. */
static bool check_key_fields(const SchemaInference *inference, const JsonToken *object, Arena *scratch, Error *error) {
    for (size_t i = 0; i < inference->options->key_field_count; i++) {
        const char *name = inference->options->key_fields[i];
        const StatedField *stated = find_stated_field(inference->options, name);
        if (json_find_member_ignoring_case(inference->row, name) && !(stated && stated->previous_name) &&
            !json_token_find_path(object, name, scratch) &&
            !json_token_find_member(object, bytes_from_cstring(name), scratch))
            return fail(error, ERROR_RECORD, "the key field \"%s\" is missing", name);
    }
    return true;
}

static json_t *copy_fields(json_t *fields) {
    return fields ? json_copy(fields) : json_object();
}

json_t *inference_add_object(SchemaInference *inference, const JsonToken *object, Arena *scratch, Error *error) {
    SchemaInference next = {inference->options, copy_fields(inference->row), copy_fields(inference->source),
                            copy_fields(inference->transaction)};
    json_t *schema = nullptr;
    if (is_envelope(object, scratch))
        schema = add_envelope(&next, object, scratch, error);
    else if (json_object_size(inference->source))
        error_set(error, ERROR_RECORD, "the object is not a Debezium envelope: it lacks after, source or op");
    else if (check_key_fields(inference, object, scratch, error) &&
             add_members(next.row, nullptr, object, next.options, scratch, error))
        schema = describe_struct(next.row, nullptr, "json");
    inference_free(schema ? inference : &next);
    if (schema)
        *inference = next;
    return schema;
}
