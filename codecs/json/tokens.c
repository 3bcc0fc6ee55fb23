#include "codecs/json/tokens.h"

#include "base/value/json_scanner.h"
#include "codecs/avro/limits.h"

/* An object's member is two tokens. */
constexpr size_t MAX_TOKEN_COUNT = 2 * (size_t)MAX_NESTED_VALUES;
static_assert(MAX_TOKEN_COUNT < 1 << 23, "JsonToken.token_count must hold it");
static_assert(MAX_NESTING_DEPTH == 100 && MAX_NESTED_VALUES == 4'000'000, "messages in this file state the limits");

const JsonToken JSON_NULL_TOKEN = {.token_count = 1, .kind = TOKEN_NULL};

typedef struct {
    Scanner input;
    Buffer *tokens;
    size_t value_count;
    const char *cause;
} Tokenizer;

static bool set_error(Tokenizer *tokenizer, const char *cause) {
    tokenizer->cause = scanner_is_at_end(&tokenizer->input) ? "unexpected end of input" : cause;
    return false;
}

static inline char peek_token(Scanner *input) {
    if ((uint8_t)scanner_peek(input) <= ' ')
        json_skip_whitespace(input);
    return scanner_peek(input);
}

static inline bool add_token(Tokenizer *tokenizer, TokenKind kind, const char *start, bool has_escapes) {
    JsonToken token = {(const uint8_t *)start, (uint32_t)(tokenizer->input.next - start), 1, kind, has_escapes};
    buffer_add(tokenizer->tokens, &token, sizeof token);
    return true;
}

/* Advances, eight bytes at a time, to the first quote, backslash or control character, or to the last few bytes. */
static inline const char *skip_plain_characters(const char *next, const char *end) {
    constexpr uint64_t ONES = UINT64_MAX / 255;
    for (; end - next >= 8; next += 8) {
        uint64_t word = __builtin_bswap64((uint64_t)load_int64(next));
        uint64_t matches =
            (((word ^ '"' * ONES) - ONES) | ((word ^ '\\' * ONES) - ONES) | (word - ' ' * ONES)) & ~word & 0x80 * ONES;
        if (matches)
            return next + __builtin_ctzll(matches) / 8;
    }
    return next;
}

static inline bool read_string(Tokenizer *tokenizer) {
    Scanner *input = &tokenizer->input;
    const char *start = input->next, *plain_end = input->next = skip_plain_characters(start + 1, input->end);
    if (scan_char(input, '"'))
        return add_token(tokenizer, TOKEN_STRING, start, false);
    const char *cause = json_scan_string(input, (JsonStringRules){}, nullptr);
    return cause
               ? set_error(tokenizer, cause)
               : add_token(tokenizer, TOKEN_STRING, start, memchr(plain_end, '\\', (size_t)(input->next - plain_end)));
}

static inline bool skip_digits(Scanner *input) {
    return scanner_count_remaining(scan_digits(input));
}

static bool read_number(Tokenizer *tokenizer) {
    Scanner *input = &tokenizer->input;
    const char *start = input->next;
    bool is_negative = scan_char(input, '-');
    Scanner digits = scan_digits(input);
    size_t digit_count = scanner_count_remaining(digits);
    if (!digit_count)
        return set_error(tokenizer, "a value is expected");
    bool is_valid = (*digits.next != '0' || digit_count == 1) && (!scan_char(input, '.') || skip_digits(input));
    if (is_valid && (scan_char(input, 'e') || scan_char(input, 'E'))) {
        scan_minus(input);
        is_valid = skip_digits(input);
    }
    if (!is_valid)
        return set_error(tokenizer, "invalid number syntax");
    const char *limit = is_negative ? "9223372036854775808" : "9223372036854775807";
    bool is_integer = input->next == digits.end &&
                      (digit_count < 19 || (digit_count == 19 && memcmp(digits.next, limit, digit_count) <= 0));
    return add_token(tokenizer, is_integer ? TOKEN_INTEGER : TOKEN_NUMBER, start, false);
}

static bool read_literal(Tokenizer *tokenizer, const char *literal, TokenKind kind) {
    const char *start = tokenizer->input.next;
    if (!bytes_has_prefix((Bytes){(const uint8_t *)start, scanner_count_remaining(tokenizer->input)}, literal))
        return set_error(tokenizer, "a value is expected");
    tokenizer->input.next += strlen(literal);
    return add_token(tokenizer, kind, start, false);
}

static bool read_value(Tokenizer *tokenizer, int depth);

static inline bool read_member_name(Tokenizer *tokenizer) {
    if (peek_token(&tokenizer->input) != '"')
        return set_error(tokenizer, "a name in double quotes is expected");
    return read_string(tokenizer) && ((peek_token(&tokenizer->input) && scan_char(&tokenizer->input, ':')) ||
                                      set_error(tokenizer, "a colon is expected"));
}

static bool read_container(Tokenizer *tokenizer, TokenKind kind, int depth) {
    Scanner *input = &tokenizer->input;
    const char *start = input->next++, closing = kind == TOKEN_OBJECT ? '}' : ']';
    size_t offset = tokenizer->tokens->size;
    if (depth == MAX_NESTING_DEPTH)
        return set_error(tokenizer, "values nest deeper than the limit of 100");
    add_token(tokenizer, kind, start, false);
    for (bool is_first = true; peek_token(input) != closing; is_first = false) {
        if (!is_first && !scan_char(input, ','))
            return set_error(tokenizer, kind == TOKEN_OBJECT ? "a comma or } is expected" : "a comma or ] is expected");
        if (++tokenizer->value_count > MAX_NESTED_VALUES)
            return set_error(tokenizer, "the values exceed the limit of 4,000,000");
        if ((kind == TOKEN_OBJECT && !read_member_name(tokenizer)) || !read_value(tokenizer, depth + 1))
            return false;
    }
    JsonToken *token = (JsonToken *)(tokenizer->tokens->data + offset);
    token->size = (uint32_t)(++input->next - start);
    token->token_count = (tokenizer->tokens->size - offset) / sizeof *token & 0xFFFFFF;
    return true;
}

static bool read_value(Tokenizer *tokenizer, int depth) {
    switch (peek_token(&tokenizer->input)) {
    case '"':
        return read_string(tokenizer);
    case '{':
        return read_container(tokenizer, TOKEN_OBJECT, depth);
    case '[':
        return read_container(tokenizer, TOKEN_ARRAY, depth);
    case 'n':
        return read_literal(tokenizer, "null", TOKEN_NULL);
    case 't':
        return read_literal(tokenizer, "true", TOKEN_BOOLEAN);
    case 'f':
        return read_literal(tokenizer, "false", TOKEN_BOOLEAN);
    default:
        return read_number(tokenizer);
    }
}

static const JsonToken *report_syntax_error(size_t offset, const char *cause, Error *error) {
    error_set(error, ERROR_RECORD, "not valid JSON at byte %zu: %s", offset + 1, cause);
    return nullptr;
}

const JsonToken *json_tokenize_value(Bytes text, size_t *offset, Buffer *tokens, Error *error) {
    Tokenizer tokenizer = {.input = scanner_from_bytes(text.data, text.size), .tokens = tokens};
    tokenizer.input.next += *offset;
    buffer_reset(tokens);
    bool is_valid = read_value(&tokenizer, 0);
    if (is_valid)
        json_skip_whitespace(&tokenizer.input);
    *offset = text.size - scanner_count_remaining(tokenizer.input);
    return is_valid ? (const JsonToken *)tokens->data : report_syntax_error(*offset, tokenizer.cause, error);
}

const JsonToken *json_tokenize(Bytes text, Buffer *tokens, Error *error) {
    size_t offset = bytes_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    const JsonToken *root = json_tokenize_value(text, &offset, tokens, error);
    return !root || offset == text.size ? root : report_syntax_error(offset, "text follows the value", error);
}

Bytes json_token_unescape(const JsonToken *token, Arena *arena) {
    Scanner input = scanner_from_bytes(token->start + 1, token->size - 1);
    Buffer contents = {};
    (void)json_scan_string(&input, (JsonStringRules){}, &contents);
    return buffer_move_to_arena(&contents, arena);
}

int64_t json_token_get_integer(const JsonToken *token) {
    bool is_negative = *token->start == '-';
    uint64_t magnitude = 0;
    for (size_t i = is_negative; i < token->size; i++)
        magnitude = magnitude * 10 + token->start[i] - '0';
    return (int64_t)(is_negative ? -magnitude : magnitude);
}

const char *json_token_describe(const JsonToken *token) {
    static const char *const DESCRIPTIONS[] = {"null",     "a boolean", "an integer", "a number",
                                               "a string", "an array",  "an object"};
    return DESCRIPTIONS[token->kind];
}

const JsonToken *json_token_find_member(const JsonToken *object, Bytes name, Arena *arena) {
    const JsonToken *similar = nullptr;
    if (!object || object->kind != TOKEN_OBJECT)
        return nullptr;
    FOR_EACH_MEMBER(member, object) {
        Bytes member_name = json_token_get_string(member, arena);
        if (bytes_equal(member_name, name))
            return member + 1;
        if (!similar && bytes_equal_ignoring_case(member_name, name))
            similar = member + 1;
    }
    return similar;
}

const JsonToken *json_token_find_path(const JsonToken *object, const char *path, Arena *arena) {
    for (const char *name = path, *end; object; name = end + 1) {
        end = strchrnul(name, '.');
        object = json_token_find_member(object, (Bytes){(const uint8_t *)name, (size_t)(end - name)}, arena);
        if (!*end)
            break;
    }
    return object;
}

const JsonToken *json_token_find_nested_value(const JsonToken *object, const char *path, Arena *arena) {
    const char *dot = strchr(path, '.');
    const JsonToken *parent =
        dot ? json_token_find_member(object, (Bytes){(const uint8_t *)path, (size_t)(dot - path)}, arena) : nullptr;
    const JsonToken *value = parent ? json_token_find_path(parent, dot + 1, arena) : nullptr;
    return parent && !value ? &JSON_NULL_TOKEN : value;
}
