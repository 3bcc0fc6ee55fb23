#include "codecs/debezium/placeholder.h"

#include <md5.h>
#include <resolv.h>

#include "base/core/text.h"
#include "codecs/avro/value.h"

static Bytes make_hstore_form(Arena *arena, Bytes placeholder) {
    Buffer text = {}, json = {};
    text_sanitize_utf8(&text, placeholder.data, placeholder.size);
    buffer_add_byte(&json, '{');
    text_append_json_string(&json, text.data, text.size);
    buffer_add_byte(&json, ':');
    text_append_json_string(&json, text.data, text.size);
    buffer_add_byte(&json, '}');
    buffer_free(&text);
    return buffer_move_to_arena(&json, arena);
}

/* As Java's UUID.nameUUIDFromBytes: version 3, with no namespace. */
static Bytes make_uuid_form(Arena *arena, Bytes placeholder) {
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5_CTX context;
    MD5Init(&context);
    MD5Update(&context, placeholder.data, placeholder.size);
    MD5Final(digest, &context);
    digest[6] = (digest[6] & 0x0f) | 0x30;
    digest[8] = (digest[8] & 0x3f) | 0x80;
    Buffer text = {};
    value_format(&text, (Type){.kind = TYPE_UUID}, (Value){digest, sizeof digest});
    return buffer_move_to_arena(&text, arena);
}

static const char *quote_json(Arena *arena, Bytes text) {
    Buffer json = {};
    text_append_json_string(&json, text.data, text.size);
    Bytes quoted = buffer_move_to_arena(&json, arena);
    return arena_strndup(arena, quoted.data, quoted.size);
}

static void make_json_forms(Arena *arena, Placeholder *placeholder) {
    Bytes bytes = placeholder->bytes;
    char *base64 = arena_alloc(arena, 2 * bytes.size + 4);
    b64_ntop(bytes.data, bytes.size, base64, 2 * bytes.size + 4);
    Buffer integers = {};
    for (size_t i = 0; i < bytes.size; i++)
        buffer_printf(&integers, "%c%d%s", i ? ',' : '[', (int8_t)bytes.data[i], i + 1 == bytes.size ? "]" : "");
    const Bytes forms[] = {bytes_from_cstring(arena_printf(arena, "\"%s\"", base64)),
                           bytes_from_cstring(arena_printf(arena, "[\"%s\"]", base64)),
                           bytes_from_cstring(arena_printf(arena, "[%s]", quote_json(arena, bytes))),
                           bytes_from_cstring(arena_printf(arena, "[%s]", quote_json(arena, placeholder->uuid))),
                           bytes_from_cstring(quote_json(arena, placeholder->hstore)),
                           bytes_from_cstring(quote_json(arena, bytes)),
                           placeholder->hstore,
                           buffer_move_to_arena(&integers, arena)};
    static_assert(sizeof forms == sizeof placeholder->json_forms);
    memcpy(placeholder->json_forms, forms, sizeof forms);
}

bool placeholder_init(Placeholder *placeholder, Arena *arena, const char *setting, Error *error) {
    Value value = value_from_cstring(setting ? setting : "__debezium_unavailable_value");
    if (setting && strncmp(setting, "hex:", 4) == 0)
        value = value_parse_or_invalidate(arena, bytes_from_cstring(arena_printf(arena, "\\x%s", setting + 4)),
                                          (Type){.kind = TYPE_BYTEA});
    if (value.size <= 0)
        return fail(error, ERROR_CONFIG, "the placeholder for unavailable values is empty, or is not valid hex");
    Bytes bytes = {value.data, (size_t)value.size};
    *placeholder =
        (Placeholder){.bytes = bytes, .hstore = make_hstore_form(arena, bytes), .uuid = make_uuid_form(arena, bytes)};
    make_json_forms(arena, placeholder);
    return true;
}

static bool is_string_or_bytes(const AvroNode *node) {
    return node && (node->kind == AVRO_KIND_STRING || node->kind == AVRO_KIND_BYTES);
}

/* In an array of integers, the placeholder is one element for each of its bytes. */
static bool matches_integer_array(const Placeholder *placeholder, AvroCursor *cursor, const AvroNode *item) {
    size_t count = 0;
    for (int64_t remaining_items = 0; avro_has_next_item(cursor, &remaining_items); count++)
        if (count == placeholder->bytes.size || !avro_read_branch(cursor, item) ||
            avro_read_long(cursor) != (int8_t)placeholder->bytes.data[count])
            return false;
    return count == placeholder->bytes.size;
}

static bool matches_single_item(const Placeholder *placeholder, AvroCursor *cursor, const AvroNode *node) {
    int64_t remaining_items = 0;
    if (!avro_has_next_item(cursor, &remaining_items) ||
        (node->kind == AVRO_KIND_MAP && !bytes_equal(avro_read_bytes(cursor), placeholder->bytes)) ||
        !is_string_or_bytes(avro_read_branch(cursor, node->item)))
        return false;
    Bytes item = avro_read_bytes(cursor);
    return (bytes_equal(item, placeholder->bytes) || bytes_equal(item, placeholder->uuid)) &&
           !avro_has_next_item(cursor, &remaining_items);
}

static bool matches_placeholder(const Placeholder *placeholder, AvroCursor *cursor, const AvroNode *node) {
    if (is_string_or_bytes(node)) {
        Bytes text = avro_read_bytes(cursor);
        return bytes_equal(text, placeholder->bytes) ||
               (node->type.kind == TYPE_JSONB && bytes_equal(text, placeholder->hstore));
    }
    AvroKind item = avro_unwrap_optional(node->item)->kind;
    if (node->kind == AVRO_KIND_ARRAY && (item == AVRO_KIND_INT || item == AVRO_KIND_LONG))
        return matches_integer_array(placeholder, cursor, node->item);
    return matches_single_item(placeholder, cursor, node);
}

bool placeholder_skip(const Placeholder *placeholder, AvroCursor *cursor, const AvroNode *node) {
    if (!is_string_or_bytes(node) && node->kind != AVRO_KIND_ARRAY && node->kind != AVRO_KIND_MAP)
        return false;
    AvroCursor lookahead = *cursor;
    if (!matches_placeholder(placeholder, &lookahead, node) || lookahead.decode_error)
        return false;
    *cursor = lookahead;
    return true;
}
