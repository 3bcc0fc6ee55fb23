#include "base/core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(Error *error, ErrorKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->kind = kind;
    error->code = ERROR_CODE_NONE;
    error->hint[0] = '\0';
}

void error_set_hint(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->hint, sizeof error->hint, format, arguments);
    va_end(arguments);
}

void error_set_default_hint(Error *error, const char *hint) {
    if (error->hint[0] == '\0')
        error_set_hint(error, "%s", hint);
}

void error_add_context(Error *error, const char *format, ...) {
    char cause[sizeof error->message];
    memcpy(cause, error->message, sizeof cause);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message / 2, format, arguments);
    va_end(arguments);
    size_t prefix_length = strlen(error->message);
    size_t available_bytes = sizeof error->message - prefix_length;
    snprintf(error->message + prefix_length, available_bytes, ": %.*s", (int)(available_bytes - sizeof ": "), cause);
}
