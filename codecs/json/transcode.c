#include "codecs/json/transcode.h"

#include <resolv.h>

#include "base/core/text.h"
#include "codecs/avro/encode.h"
#include "codecs/avro/writer_scalar.h"

/* The branches of every union that connect_schema.c builds. */
constexpr uint8_t NULL_BRANCH = 0;
constexpr uint8_t VALUE_BRANCH = 2;

static bool encode_value(Transcoder *transcoder, const AvroNode *node, const JsonToken *value, int depth);

static bool report_mismatch(Transcoder *transcoder, const AvroNode *node, const JsonToken *value) {
    return fail(transcoder->error, ERROR_RECORD, "%s does not match the schema's type (%s)", json_token_describe(value),
                node->json_form == JSON_FORM_NUMBER ? "number" : avro_kind_get_name(node->kind));
}

static bool is_number(const JsonToken *value) {
    return value->kind == TOKEN_INTEGER || value->kind == TOKEN_NUMBER;
}

bool json_decode_base64(Arena *arena, Bytes text, Bytes *bytes) {
    uint8_t *data = arena_alloc(arena, text.size + 1);
    int size = b64_pton(arena_strndup(arena, text.data, text.size), data, text.size + 1);
    *bytes = (Bytes){data, (size_t)size};
    return size >= 0 && !memchr(text.data, 0, text.size);
}

static bool encode_integer(Transcoder *transcoder, const AvroNode *node, const JsonToken *value) {
    int64_t number;
    if (value->kind == TOKEN_INTEGER)
        number = json_token_get_integer(value);
    else if (value->kind != TOKEN_NUMBER || transcoder->placeholder)
        return report_mismatch(transcoder, node, value);
    else if (!datum_writer_convert_integer(transcoder->arena, node, json_token_get_text(value), true, &(ParseOptions){},
                                           &number, transcoder->error))
        return false;
    avro_append_long(transcoder->datum, number);
    return true;
}

/* NaN and the infinities are strings. */
static bool encode_float(Transcoder *transcoder, const AvroNode *node, const JsonToken *value) {
    double number;
    if (!is_number(value) && value->kind != TOKEN_STRING)
        return report_mismatch(transcoder, node, value);
    Bytes text = is_number(value) ? json_token_get_text(value) : json_token_get_string(value, transcoder->arena);
    if (!datum_writer_convert_float(transcoder->arena, node, text, &number, transcoder->error))
        return false;
    avro_append_float(transcoder->datum, number, node->kind == AVRO_KIND_FLOAT);
    return true;
}

/* With the converter's decimal.format=NUMERIC, a decimal is a number. */
static bool encode_bytes(Transcoder *transcoder, const AvroNode *node, const JsonToken *value) {
    Bytes bytes;
    if (is_number(value) && node->decode_kind == DECODE_DECIMAL) {
        if (!datum_writer_convert_bytes(transcoder->arena, node, json_token_get_text(value), 0, &bytes,
                                        transcoder->error))
            return false;
    } else if (value->kind != TOKEN_STRING) {
        return report_mismatch(transcoder, node, value);
    } else if (!json_decode_base64(transcoder->arena, json_token_get_string(value, transcoder->arena), &bytes)) {
        return fail(transcoder->error, ERROR_RECORD, "the string is not base64");
    }
    avro_append_bytes(transcoder->datum, bytes);
    return true;
}

static bool encode_string(Transcoder *transcoder, const AvroNode *node, const JsonToken *value) {
    JsonForm form = node->json_form;
    bool is_string = value->kind == TOKEN_STRING && form != JSON_FORM_ANY;
    bool matches = form == JSON_FORM_NUMBER      ? is_number(value)
                   : form == JSON_FORM_CONTAINER ? value->kind >= TOKEN_ARRAY
                                                 : is_string || form != JSON_FORM_TYPED;
    if (!matches)
        return report_mismatch(transcoder, node, value);
    Bytes text = is_string ? json_token_get_string(value, transcoder->arena) : json_token_get_text(value);
    if (transcoder->placeholder && value->kind >= TOKEN_STRING &&
        placeholder_matches_json(transcoder->placeholder, json_token_get_text(value)))
        text = transcoder->placeholder->bytes;
    avro_append_bytes(transcoder->datum, text);
    return true;
}

/* Each item is a block of its own. */
static bool encode_items(Transcoder *transcoder, const AvroNode *node, const JsonToken *value, int depth) {
    bool is_map = node->kind == AVRO_KIND_MAP;
    if (value->kind != (is_map ? TOKEN_OBJECT : TOKEN_ARRAY))
        return report_mismatch(transcoder, node, value);
    for (const JsonToken *item = value + 1; item < json_token_get_end(value); item = json_token_get_end(item)) {
        avro_append_long(transcoder->datum, 1);
        if (is_map)
            avro_append_bytes(transcoder->datum, json_token_get_string(item++, transcoder->arena));
        if (!encode_value(transcoder, node->item, item, depth + 1))
            return false;
    }
    avro_append_long(transcoder->datum, 0);
    return true;
}

/* An entry of a map whose keys are not strings is the array [key, value]. */
static bool encode_map_entry(Transcoder *transcoder, const AvroNode *node, const JsonToken *pair, int depth) {
    const JsonToken *end = json_token_get_end(pair), *key = pair + 1;
    if (pair->kind != TOKEN_ARRAY || key == end || json_token_get_end(key) == end ||
        json_token_get_end(json_token_get_end(key)) != end)
        return fail(transcoder->error, ERROR_RECORD, "an entry of a map is not an array of a key and a value");
    return encode_value(transcoder, node->members[0].node, key, depth + 1) &&
           encode_value(transcoder, node->members[1].node, json_token_get_end(key), depth + 1);
}

/* Members are usually in the order of the fields, so the search starts at `first_index`. Returns `record->count` if
 * there is no such field. */
static size_t find_field(const AvroNode *record, Bytes name, size_t first_index) {
    for (size_t i = 0, index = first_index; i < record->count; i++, index++) {
        index = index == record->count ? 0 : index;
        if (bytes_equal((Bytes){(const uint8_t *)record->members[index].name, record->members[index].name_size}, name))
            return index;
    }
    return record->count;
}

/* An inferred schema has one field for the names that differ in letter case. Sets `is_alias` if `name` is the field's
 * previous one. */
static size_t find_inferred_field(const AvroNode *record, Bytes name, bool *is_alias) {
    size_t index = 0;
    for (const AvroMember *field = record->members; index < record->count; field++, index++)
        if (bytes_equal_ignoring_case(name, bytes_from_cstring(field->name)) ||
            (*is_alias = field->alias_count && bytes_equal_ignoring_case(name, bytes_from_cstring(field->aliases[0]))))
            break;
    return index;
}

static bool match_members(Transcoder *transcoder, const AvroNode *record, const JsonToken *object,
                          const JsonToken **values) {
    size_t next_index = 0, member_count = 0;
    FOR_EACH_MEMBER(member, object) {
        if (++member_count > MAX_JSON_FIELDS)
            return fail(transcoder->error, ERROR_RECORD, "an object exceeds the limit of %d fields", MAX_JSON_FIELDS);
        Bytes name = json_token_get_string(member, transcoder->arena);
        size_t index = find_field(record, name, next_index);
        bool is_alias = false;
        if (index == record->count && transcoder->placeholder && record->json_form != JSON_FORM_OPEN)
            index = find_inferred_field(record, name, &is_alias);
        if (is_alias || (index == record->count && record->json_form == JSON_FORM_OPEN))
            continue;
        if (index == record->count || values[index])
            return fail(transcoder->error, ERROR_RECORD, "field \"%s\" %s",
                        text_truncate_for_message(name.data, name.size).text,
                        index == record->count ? "is not in the schema" : "appears twice");
        values[index] = member + 1;
        next_index = index + 1;
    }
    return true;
}

/* For a field that no member is named after. */
static const JsonToken *find_renamed_or_nested_value(const JsonToken *object, const AvroMember *field, Arena *arena) {
    return field->alias_count ? json_token_find_member(object, bytes_from_cstring(field->aliases[0]), arena)
                              : json_token_find_nested_value(object, field->name, arena);
}

static const JsonToken **encode_record(Transcoder *transcoder, const AvroNode *record, const JsonToken *object,
                                       int depth) {
    const JsonToken **values = arena_array(transcoder->arena, const JsonToken *, record->count);
    if (!match_members(transcoder, record, object, values))
        return nullptr;
    const JsonToken **after_values = nullptr;
    for (size_t i = 0; i < record->count; i++) {
        const AvroMember *field = &record->members[i];
        if (!values[i] && !(values[i] = find_renamed_or_nested_value(object, field, transcoder->arena))) {
            transcoder->has_absent_field |= record->json_form != JSON_FORM_TYPED;
            if (transcoder->requires_all_fields && record->json_form == JSON_FORM_TYPED) {
                error_set(transcoder->error, ERROR_RECORD, "field \"%s\" is missing", field->name);
                return nullptr;
            }
        }
        const JsonToken *value = values[i] ? values[i] : &JSON_NULL_TOKEN;
        if (value->kind == TOKEN_NULL && field->node->kind != AVRO_KIND_UNION && field->default_datum.data) {
            buffer_add(transcoder->datum, field->default_datum.data, field->default_datum.size);
        } else if (!encode_value(transcoder, field->node, value, depth + 1)) {
            error_add_context(transcoder->error, "field \"%s\"", field->name);
            return nullptr;
        }
        if (!depth && value->kind == TOKEN_OBJECT && strcmp(field->name, "after") == 0)
            after_values = transcoder->root_values;
    }
    transcoder->after_values = after_values;
    return values;
}

static bool encode_value(Transcoder *transcoder, const AvroNode *node, const JsonToken *value, int depth) {
    if (node->kind == AVRO_KIND_UNION) {
        buffer_add_byte(transcoder->datum, value->kind == TOKEN_NULL ? NULL_BRANCH : VALUE_BRANCH);
        if (value->kind == TOKEN_NULL)
            return true;
        node = node->item;
    }
    switch (node->kind) {
    case AVRO_KIND_STRING:
        return encode_string(transcoder, node, value);
    case AVRO_KIND_INT:
    case AVRO_KIND_LONG:
        return encode_integer(transcoder, node, value);
    case AVRO_KIND_FLOAT:
    case AVRO_KIND_DOUBLE:
        return encode_float(transcoder, node, value);
    case AVRO_KIND_BYTES:
        return encode_bytes(transcoder, node, value);
    case AVRO_KIND_BOOLEAN:
        buffer_add_byte(transcoder->datum, value->kind == TOKEN_BOOLEAN && *value->start == 't');
        return value->kind == TOKEN_BOOLEAN || report_mismatch(transcoder, node, value);
    case AVRO_KIND_ARRAY:
    case AVRO_KIND_MAP:
        return encode_items(transcoder, node, value, depth);
    case AVRO_KIND_RECORD:
        /* An empty object expands to all of its record's fields. */
        if ((transcoder->field_count += node->count) > MAX_NESTED_VALUES)
            return fail(transcoder->error, ERROR_RECORD, "the fields exceed the limit of %d", MAX_NESTED_VALUES);
        if (node->json_form == JSON_FORM_PAIR && node->count == 2)
            return encode_map_entry(transcoder, node, value, depth);
        if (value->kind != TOKEN_OBJECT)
            return report_mismatch(transcoder, node, value);
        /* Until the root record is complete, `root_values` are those of the last record that was. */
        return (transcoder->root_values = encode_record(transcoder, node, value, depth));
    default:
        return value->kind == TOKEN_NULL || report_mismatch(transcoder, node, value);
    }
}

bool json_transcode(Transcoder *transcoder, const AvroNode *root, const JsonToken *value) {
    buffer_reset(transcoder->datum);
    return encode_value(transcoder, root, value, 0);
}
