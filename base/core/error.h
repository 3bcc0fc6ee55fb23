/* Error reporting. A fallible function returns false or nullptr and fills the caller's Error. The caller that handles
 * the error logs it, once. Callers branch on `kind` and `code`, never on the text of `message` or `hint`. */
#pragma once

#define PRINTF_LIKE(format_index, first_argument_index)                                                                \
    __attribute__((format(printf, format_index, first_argument_index)))

/* Determines how the caller recovers. */
typedef enum {
    ERROR_NONE,
    ERROR_TRANSIENT, /* an outage or a lock timeout: retry with backoff */
    ERROR_RECORD,    /* one message or row is invalid: reject it and continue */
    ERROR_CONFIG,    /* the config or the command line is invalid */
    ERROR_FENCED,    /* another process has claimed the dimension */
    ERROR_FATAL,     /* the dimension stops until an operator fixes the cause */
} ErrorKind;

/* A specific cause that some caller tests for. All codes are declared here. Assign `Error.code` after error_set, which
 * resets it to ERROR_CODE_NONE. */
typedef enum {
    ERROR_CODE_NONE,
    ERROR_CODE_INCOMPATIBLE_VALUE, /* a value cannot be stored in its column */
    ERROR_CODE_ONLY_REJECTS,       /* `stop_after_rejects` was reached; the pending rejects must not be committed */
    ERROR_CODE_STATEMENT_FAILED,   /* PostgreSQL returned an error */
    ERROR_CODE_UNDEFINED_TABLE,    /* the same, because a table does not exist */
    ERROR_CODE_FOREIGN_KEY,        /* a write would violate a foreign key */
    ERROR_CODE_SCHEMA_NOT_FOUND,   /* the schema registry returned HTTP 404 */
    ERROR_CODE_ROW_COUNT_MISMATCH, /* a statement affected an unexpected number of rows */
    ERROR_CODE_TABLE_REPLACED,     /* the dimension's table was truncated or restored */
} ErrorCode;

typedef struct {
    ErrorKind kind;
    ErrorCode code;
    char message[1024]; /* the location and the cause; lower case, no final period */
    char hint[1024];    /* the resolution, in complete sentences; may be empty */
} Error;

/* Replaces the error, and clears its code and hint. No format argument may point into `error`. */
void error_set(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);
void error_set_hint(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Sets a general hint as a fallback: keeps the more specific hint of the function that failed, if it set one. */
void error_set_default_hint(Error *error, const char *hint);
/* Prefixes the message with the formatted text and ": ". Keeps the kind, code and hint. */
void error_add_context(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* A function and not the constant, so that a `fail` used as a statement causes no unused-value warning. */
static inline bool error_return_false(void) {
    return false;
}

/* The three setters as expressions that evaluate to false, for `return fail(...)`. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), error_return_false())
#define fail_with_hint(error, ...) (error_set_hint(error, __VA_ARGS__), error_return_false())
#define fail_with_context(error, ...) (error_add_context(error, __VA_ARGS__), error_return_false())
