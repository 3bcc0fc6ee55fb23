#include "tests/unit/codecs/fixture.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/core/scanner.h"
#include "codecs/avro/encode.h"

const char *replace_single_quotes(Arena *arena, const char *text) {
    char *copy = arena_strndup(arena, text, strlen(text));
    for (char *quote = strchr(copy, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    return copy;
}

static Bytes decode_hex(Arena *arena, const char *text, size_t length) {
    uint8_t *data = arena_alloc(arena, length / 2);
    Scanner digits = scanner_from_bytes(text, length);
    for (size_t i = 0; i < length / 2; i++) {
        int high = scan_hex_digit(&digits);
        data[i] = (uint8_t)(high * 16 + scan_hex_digit(&digits));
    }
    return (Bytes){data, length / 2};
}

Bytes encode_notation(Arena *arena, const char *notation) {
    Buffer out = {};
    for (const char *next = notation; *next; next += strspn(next, " ")) {
        size_t length = *next == '\'' ? strcspn(next + 1, "'") + 2 : strcspn(next, " ");
        Bytes token;
        if (*next == '\'')
            token = avro_encode_bytes(arena, (Bytes){(const uint8_t *)next + 1, length - 2});
        else if (*next == 'b')
            token = avro_encode_bytes(arena, decode_hex(arena, next + 1, length - 1));
        else if (*next == 'x')
            token = decode_hex(arena, next + 1, length - 1);
        else
            token = avro_encode_long(arena, strtoll(next, nullptr, 10));
        buffer_add(&out, token.data, token.size);
        next += length;
    }
    return buffer_move_to_arena(&out, arena);
}

void fixture_add_header(DecoderFixture *fixture, const char *name, Bytes value) {
    Header *headers = (Header *)fixture->message.headers;
    arena_append(&fixture->arena, headers, fixture->message.header_count, (Header){name, value});
    fixture->message.headers = headers;
}

static bool load_schema(void *context, const char *name, Buffer *text, Error *) {
    DecoderFixture *fixture = context;
    const char *schema = nullptr;
    if (strcmp(name, "id:1") == 0 || strcmp(name, "guid:00010203-0405-0607-0809-0a0b0c0d0e0f") == 0)
        schema = fixture->schemas[0];
    else if (strcmp(name, "id:2") == 0 || strcmp(name, "global-id:1") == 0)
        schema = fixture->schemas[1];
    if (schema)
        buffer_add_text(text, replace_single_quotes(&fixture->arena, schema));
    return true;
}

bool fixture_start(DecoderFixture *fixture) {
    static const RegistryOptions NO_URL = {};
    if (!fixture->registry) {
        fixture->registry = registry_new(&NO_URL, &(SchemaStore){.context = fixture, .load = load_schema});
        fixture->decoder = decoder_new(&fixture->options, fixture->registry, "topic", &fixture->error);
    }
    return fixture->decoder != nullptr;
}

bool fixture_decode_value(DecoderFixture *fixture, const char *notation) {
    assert_true(fixture_start(fixture));
    fixture->message.value = notation ? encode_notation(&fixture->arena, notation) : (Bytes){};
    return decoder_decode_value(fixture->decoder, &fixture->message, &fixture->arena, &fixture->change,
                                &fixture->error);
}

bool fixture_decode_key(DecoderFixture *fixture, const char *notation) {
    assert_true(fixture_start(fixture));
    fixture->message.key = notation ? encode_notation(&fixture->arena, notation) : (Bytes){};
    return decoder_decode_key(fixture->decoder, &fixture->message, &fixture->arena, &fixture->change, &fixture->error);
}

static const char *get_size_name(Value value) {
    switch (value.size) {
    case SIZE_NULL:
        return "NULL";
    case SIZE_INVALID:
        return "INVALID";
    case SIZE_NULL_OR_UNCHANGED:
        return "NULL_OR_UNCHANGED";
    default:
        return "UNCHANGED";
    }
}

const char *fixture_format_row(DecoderFixture *fixture) {
    const Change *change = &fixture->change;
    Buffer out = {};
    for (size_t i = 0; change->row_schema && i < change->row_schema->field_count; i++) {
        Value value = change->values[i];
        buffer_add_text(&out, i ? "|" : "");
        if (value.size >= 0)
            value_format(&out, change->row_schema->fields[i].type, value);
        else
            buffer_add_text(&out, get_size_name(value));
    }
    const char *row = arena_strndup(&fixture->arena, out.data, out.size);
    buffer_free(&out);
    return row;
}

void fixture_free(DecoderFixture *fixture) {
    decoder_free(fixture->decoder);
    registry_free(fixture->registry);
    arena_free(&fixture->arena);
}

const char *write_temporary_file(Arena *arena, const char *contents) {
    char *path = arena_printf(arena, "/tmp/tidemark-test-XXXXXX");
    int file = mkstemp(path);
    assert_int_equal(write(file, contents, strlen(contents)), strlen(contents));
    close(file);
    return path;
}

void assert_error(const Error *error, ErrorKind kind, const char *substring) {
    if (!strstr(error->message, substring) && !strstr(error->hint, substring))
        assert_string_equal(error->message, substring);
    assert_int_equal(error->kind, kind);
}
