/* Splits JSON text into a flat array of tokens, in one pass and without copying. jansson is not used for messages,
 * because it rounds numbers to doubles and allocates each value. */
#pragma once

#include "base/core/buffer.h"

typedef enum : uint8_t {
    TOKEN_NULL,
    TOKEN_BOOLEAN,
    TOKEN_INTEGER, /* a number without a fraction or an exponent, in the range of bigint */
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_ARRAY,  /* followed by its items */
    TOKEN_OBJECT, /* followed by the name and the value of each member */
} TokenKind;

typedef struct {
    const uint8_t *start; /* of its text, including quotes or brackets */
    uint32_t size;
    uint32_t token_count : 24; /* including itself and everything nested in it */
    TokenKind kind : 7;
    bool has_escapes : 1;
} JsonToken;

extern const JsonToken JSON_NULL_TOKEN;

/* Reads the one value that `text` consists of into `tokens`, and returns its first token. The tokens borrow from
 * `text`. Fails with ERROR_RECORD, and enforces the limits of codecs/avro/limits.h. Does not validate UTF-8. */
[[nodiscard]] const JsonToken *json_tokenize(Bytes text, Buffer *tokens, Error *error);
/* As json_tokenize, for the value that starts at `*offset`. Advances `offset` past it. */
[[nodiscard]] const JsonToken *json_tokenize_value(Bytes text, size_t *offset, Buffer *tokens, Error *error);

static inline const JsonToken *json_token_get_end(const JsonToken *token) {
    return token + token->token_count;
}

static inline Bytes json_token_get_text(const JsonToken *token) {
    return (Bytes){token->start, token->size};
}

/* Iterates over an object. The value of the member `name` is `name + 1`. */
#define FOR_EACH_MEMBER(name, object)                                                                                  \
    for (const JsonToken *(name) = (object) + 1; (name) < json_token_get_end(object);                                  \
         (name) = json_token_get_end((name) + 1))

Bytes json_token_unescape(const JsonToken *token, Arena *arena);

/* Returns the contents of a string. They borrow from the text, or from `arena` if the string has escapes. */
static inline Bytes json_token_get_string(const JsonToken *token, Arena *arena) {
    return token->has_escapes ? json_token_unescape(token, arena) : (Bytes){token->start + 1, token->size - 2};
}

int64_t json_token_get_integer(const JsonToken *token);
/* Returns "a string", "an object" and so on, for messages. */
const char *json_token_describe(const JsonToken *token);

/* These return nullptr if `object` is not an object, or lacks the member. An exact match wins over one that ignores
 * case. `path` is a list of names separated by dots. */
const JsonToken *json_token_find_member(const JsonToken *object, Bytes name, Arena *arena);
const JsonToken *json_token_find_path(const JsonToken *object, const char *path, Arena *arena);

/* As json_token_find_path, but returns JSON_NULL_TOKEN if `object` has only the start of the path, and nullptr if
 * `path` has no dot. */
const JsonToken *json_token_find_nested_value(const JsonToken *object, const char *path, Arena *arena);
