#include "consumer/config/sql_lexer.h"

#include <string.h>

#include "base/core/scanner.h"
#include "consumer/config/parameters.h"

static bool is_identifier_start(char character) {
    return ascii_is_letter(character) || character == '_' || (unsigned char)character > 127;
}

static bool is_tag_character(char character) {
    return is_identifier_start(character) || ascii_is_digit(character);
}

static bool starts_placeholder(const char *text) {
    return parameter_get_reference_length(text) || strncmp(text, "${", 2) == 0 || strncmp(text, "$${", 3) == 0;
}

static const char *skip_word(const char *next) {
    while (is_tag_character(*next) || (*next == '$' && !starts_placeholder(next)))
        next++;
    return next;
}

static const char *skip_while(const char *next, bool (*matches)(char)) {
    while (matches(*next))
        next++;
    return next;
}

static bool starts_line_comment(const char *text) {
    return text[0] == '-' && text[1] == '-';
}

static const char *skip_line_comment(const char *next) {
    return next + strcspn(next, "\r\n");
}

static const char *skip_block_comment(const char *next) {
    size_t depth = 0;
    do {
        bool opens = next[0] == '/' && next[1] == '*', closes = next[0] == '*' && next[1] == '/';
        depth = depth + opens - closes;
        next += opens || closes ? 2 : 1;
    } while (depth && *next);
    return next;
}

/* Two strings are one if only whitespace and line comments separate them, including a newline. Returns the opening
 * quote of such a continuation, or nullptr. `next` follows the closing quote of the first string. */
static const char *find_string_continuation(const char *next) {
    bool has_newline = false;
    while (ascii_is_space(*next) || starts_line_comment(next)) {
        has_newline |= *next == '\n' || *next == '\r';
        next = *next == '-' ? skip_line_comment(next) : next + 1;
    }
    return has_newline && *next == '\'' ? next : nullptr;
}

char sql_get_quote(SqlTokenKind kind) {
    if (kind == SQL_TOKEN_QUOTED_IDENTIFIER)
        return '"';
    return kind == SQL_TOKEN_STRING || kind == SQL_TOKEN_ESCAPE_STRING ? '\'' : '\0';
}

const char *sql_find_quoted_end(const char *next, SqlTokenKind kind) {
    char quote = sql_get_quote(kind);
    bool has_escapes = kind == SQL_TOKEN_ESCAPE_STRING;
    for (; *next; next++) {
        if ((*next == quote && next[1] == quote) || (has_escapes && *next == '\\' && next[1])) {
            next++;
        } else if (*next == quote) {
            /* The continuation of an escape string has backslash escapes too, so it cannot be a token of its own. */
            const char *continuation = has_escapes ? find_string_continuation(next + 1) : nullptr;
            if (!continuation)
                return next + 1;
            next = continuation;
        }
    }
    return next;
}

static SqlToken make_token(SqlTokenKind kind, const char *start, const char *end) {
    return (SqlToken){kind, (size_t)(end - start)};
}

static SqlToken read_quoted_token(SqlTokenKind kind, const char *text, size_t opening_length) {
    return make_token(kind, text, sql_find_quoted_end(text + opening_length, kind));
}

static SqlToken read_dollar_token(const char *text) {
    if (ascii_is_digit(text[1]))
        return make_token(SQL_TOKEN_PARAMETER, text, skip_while(text + 1, ascii_is_digit));
    const char *next = skip_while(text + 1, is_tag_character);
    if (*next != '$')
        return (SqlToken){SQL_TOKEN_OTHER, 1};
    size_t delimiter_length = (size_t)(next + 1 - text);
    while ((next = strchr(next + 1, '$')))
        if (strncmp(next, text, delimiter_length) == 0)
            return make_token(SQL_TOKEN_DOLLAR_STRING, text, next + delimiter_length);
    return (SqlToken){SQL_TOKEN_DOLLAR_STRING, strlen(text)};
}

SqlToken sql_read_token(const char *text) {
    assert(*text);
    if (ascii_is_space(*text))
        return make_token(SQL_TOKEN_WHITESPACE, text, skip_while(text, ascii_is_space));
    if (starts_line_comment(text))
        return make_token(SQL_TOKEN_COMMENT, text, skip_line_comment(text));
    if (text[0] == '/' && text[1] == '*')
        return make_token(SQL_TOKEN_COMMENT, text, skip_block_comment(text));
    if (*text == '\'')
        return read_quoted_token(SQL_TOKEN_STRING, text, 1);
    if (*text == '"')
        return read_quoted_token(SQL_TOKEN_QUOTED_IDENTIFIER, text, 1);
    if (ascii_to_lower(*text) == 'e' && text[1] == '\'')
        return read_quoted_token(SQL_TOKEN_ESCAPE_STRING, text, 2);
    if (*text == '$')
        return read_dollar_token(text);
    if (is_identifier_start(*text))
        return make_token(SQL_TOKEN_WORD, text, skip_word(text));
    return (SqlToken){SQL_TOKEN_OTHER, 1};
}
