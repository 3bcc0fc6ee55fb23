/* Splits SQL into tokens by PostgreSQL's lexical rules, with standard_conforming_strings on. It distinguishes only
 * what callers need in order to find placeholders, and reports no errors: an unterminated string, quoted identifier or
 * comment extends to the end of the text. All text is NUL-terminated.
 *
 * One deviation: PostgreSQL allows $ inside an identifier, but here a word ends before $$NAME, $${ and ${, so that a
 * placeholder can be part of a name, as in sales_$$REGION. */
#pragma once

#include <stddef.h>

typedef enum {
    SQL_TOKEN_WHITESPACE,
    SQL_TOKEN_COMMENT,           /* a line comment without its newline, or a block comment, which may be nested */
    SQL_TOKEN_STRING,            /* 'text' */
    SQL_TOKEN_ESCAPE_STRING,     /* E'text', in which a backslash escapes the next character */
    SQL_TOKEN_QUOTED_IDENTIFIER, /* "name" */
    SQL_TOKEN_DOLLAR_STRING,     /* $$text$$ or $tag$text$tag$ */
    SQL_TOKEN_PARAMETER,         /* $1 */
    SQL_TOKEN_WORD,              /* a keyword or an unquoted identifier */
    SQL_TOKEN_OTHER,             /* any other single character */
} SqlTokenKind;

typedef struct {
    SqlTokenKind kind;
    size_t length; /* in bytes, including delimiters; at least 1 */
} SqlToken;

/* Returns the first token of `text`, which must not be empty. $$NAME is read as the start of a dollar-quoted string, so
 * test for a placeholder first. */
SqlToken sql_read_token(const char *text);
/* Returns the quote character that delimits tokens of `kind`, or NUL if they have none. */
char sql_get_quote(SqlTokenKind kind);
/* Returns the end of a quoted token of `kind`. `next` points inside it, after the opening quote. */
const char *sql_find_quoted_end(const char *next, SqlTokenKind kind);
