#include "codecs/debezium/connect_header.h"

#include <errno.h>

#include <stdlib.h>

#include "base/core/text.h"
#include "base/value/json_scanner.h"
#include "base/value/numeric.h"
#include "codecs/avro/encode.h"
#include "codecs/avro/temporal.h"
#include "codecs/json/transcode.h"

#define STRUCT_PREFIX "Struct{"

/* One member's value, unescaped if it was quoted. `text` is nullptr if it is missing or malformed. */
typedef struct {
    const char *text;
    bool is_quoted;
} Token;

static bool is_java_struct(Bytes header) {
    return bytes_has_prefix(header, STRUCT_PREFIX);
}

bool connect_header_is_struct(Bytes header) {
    return (is_java_struct(header) || bytes_has_prefix(header, "{")) && header.data[header.size - 1] == '}';
}

/* Consumes and returns the text before the first of `delimiters` that is outside strings and brackets. */
static Scanner scan_until(Scanner *input, const char *delimiters) {
    const char *start = input->next;
    for (int depth = 0; !scanner_is_at_end(input) && (depth || !strchr(delimiters, *input->next));) {
        char character = *input->next++;
        if (character == '"')
            json_skip_string(input);
        depth += (character == '{' || character == '[') - (character == '}' || character == ']');
    }
    return (Scanner){start, input->next};
}

static Token parse_token(Arena *arena, Scanner text) {
    json_skip_whitespace(&text);
    if (scanner_is_at_end(&text))
        return (Token){};
    if (!scan_char(&text, '"'))
        return (Token){arena_strndup(arena, text.next, scanner_count_remaining(text)), false};
    Buffer contents = {};
    JsonStringRules rules = {.requires_storable_text = true, .allows_control_characters = true};
    bool is_valid = !json_scan_string(&text, rules, &contents);
    json_skip_whitespace(&text);
    Token token = {is_valid && scanner_is_at_end(&text) ? arena_strndup(arena, contents.data, contents.size) : nullptr,
                   true};
    buffer_free(&contents);
    return token;
}

/* Does not validate the other members, because SimpleHeaderConverter leaves dates unquoted. */
static Token find_json_member(Arena *arena, const char *object, const char *name) {
    Scanner input = scanner_from_bytes(object, strlen(object));
    for (char separator = '{'; scan_char(&input, separator); separator = ',') {
        const char *member_name = parse_token(arena, scan_until(&input, ":")).text;
        if (!scan_char(&input, ':'))
            break;
        Scanner value = scan_until(&input, ",}");
        if (member_name && strcmp(member_name, name) == 0)
            return parse_token(arena, value);
    }
    return (Token){};
}

/* Struct{a=1,b=x} has no quoting, so a value ends at the label of the next field. That label must occur only once. */
static Token read_struct_member(Arena *arena, const char **next, const char *name, const char *next_name) {
    const char *label = arena_printf(arena, "%s=", name);
    if (strncmp(*next, label, strlen(label)) != 0)
        return (Token){};
    const char *start = *next + strlen(label);
    const char *next_label = next_name ? arena_printf(arena, ",%s=", next_name) : nullptr;
    const char *end = next_label ? strstr(start, next_label) : strrchr(start, '}');
    if (!end || (next_label && strstr(end + 1, next_label)))
        return (Token){};
    *next = end + 1;
    return (Token){arena_strndup(arena, start, (size_t)(end - start)), false};
}

static bool parse_integer(const char *text, int64_t *number) {
    if (!text)
        return false;
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return end != text && !*end && !errno;
}

static bool parse_base64(Arena *arena, const char *text, Bytes *bytes) {
    return text && json_decode_base64(arena, bytes_from_cstring(text), bytes);
}

/* Decodes `encoding` with the ordinary reader, so that the result equals that of an Avro-encoded key. */
static Value decode_avro(Arena *arena, const AvroNode *node, Bytes encoding) {
    ValueReader reader = {};
    value_reader_start(&reader, encoding, arena, nullptr);
    Value value = avro_read_value(&reader, node);
    value_reader_free(&reader);
    return reader.cursor.decode_error ? value_make_invalid(reader.cursor.decode_error) : value;
}

static Value parse_variable_decimal(Arena *arena, const char *object) {
    int64_t scale;
    Bytes unscaled;
    Value value;
    Error error;
    if (parse_integer(find_json_member(arena, object, "scale").text, &scale) && scale == (int32_t)scale &&
        parse_base64(arena, find_json_member(arena, object, "value").text, &unscaled) &&
        value_from_decimal(arena, unscaled, (int32_t)scale, &value, &error))
        return value;
    return value_make_invalid("expected an object with a decimal's scale and value");
}

static Value convert_token(Arena *arena, const AvroNode *node, Token token, bool is_json) {
    Bytes text = bytes_from_cstring(token.text), bytes;
    int64_t number;
    if (is_json && !token.is_quoted && strcmp(token.text, "null") == 0)
        return NULL_VALUE;
    switch (node->kind) {
    case AVRO_KIND_STRING:
        return decode_avro(arena, node, avro_encode_bytes(arena, text));
    case AVRO_KIND_INT:
    case AVRO_KIND_LONG:
        if (parse_integer(token.text, &number))
            return decode_avro(arena, node, avro_encode_long(arena, number));
        return type_is_integer(node->type) ? value_make_invalid("expected an integer")
                                           : temporal_from_text(arena, node->type.kind, text);
    case AVRO_KIND_BYTES:
    case AVRO_KIND_FIXED:
        if (node->decode_kind == DECODE_DECIMAL && !token.is_quoted)
            return value_parse_or_invalidate(arena, text, node->type);
        if (!parse_base64(arena, token.text, &bytes) || (node->kind == AVRO_KIND_FIXED && bytes.size != node->size))
            return value_make_invalid("expected base64 text of the field's size");
        return decode_avro(arena, node, node->kind == AVRO_KIND_FIXED ? bytes : avro_encode_bytes(arena, bytes));
    default:
        return node->decode_kind == DECODE_VARIABLE_DECIMAL ? parse_variable_decimal(arena, token.text)
                                                            : value_parse_or_invalidate(arena, text, node->type);
    }
}

/* JsonConverter wraps the key, unless its schemas.enable is false. */
static const char *unwrap_payload(Arena *arena, const char *object) {
    Token schema = find_json_member(arena, object, "schema"), payload = find_json_member(arena, object, "payload");
    bool is_wrapped = schema.text && !schema.is_quoted && *schema.text == '{' && payload.text && !payload.is_quoted;
    return is_wrapped ? payload.text : object;
}

static bool add_converter_hint(Error *error) {
    return fail_with_hint(error, "Leave the connector's header.converter at its default, or set it to JsonConverter.");
}

bool connect_header_read(Bytes header, const RowPlan *row, Arena *arena, Value *values, Error *error) {
    if (!connect_header_is_struct(header) || !text_is_valid_utf8_without_nul(header.data, header.size)) {
        error_set(error, ERROR_RECORD, "expected JSON, Struct{...} or a framed Avro key");
        return add_converter_hint(error);
    }
    bool is_struct = is_java_struct(header);
    const char *text = arena_strndup(arena, header.data, header.size);
    text = is_struct ? text + strlen(STRUCT_PREFIX) : unwrap_payload(arena, text);
    for (size_t i = 0; i < row->step_count; i++) {
        const char *name = row->members[i].name;
        const char *next_name = i + 1 < row->step_count ? row->members[i + 1].name : nullptr;
        Token token =
            is_struct ? read_struct_member(arena, &text, name, next_name) : find_json_member(arena, text, name);
        values[i] = token.text ? convert_token(arena, avro_unwrap_optional(row->members[i].node), token, !is_struct)
                               : value_make_invalid("the value is missing or ambiguous");
        if (values[i].size == SIZE_INVALID) {
            error_set(error, ERROR_RECORD, "field \"%s\": %s", name, (const char *)values[i].data);
            return add_converter_hint(error);
        }
    }
    return true;
}
