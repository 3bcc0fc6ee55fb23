/* The process log, on standard error. Thread-safe: entries are never interleaved. These functions mask secrets and
 * escape control characters, so callers pass untrusted text unchanged. */
#pragma once

#include "base/core/error.h"

typedef enum { LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR } LogLevel;

/* Selects JSON entries, with the members time, level, dimension, message and hint. Call before starting threads. */
void log_use_json(bool is_json);
/* Registers a text that later entries show as ***. Copies `secret`. Call before starting threads. */
void log_add_secret(const char *secret);
/* Masks the registered secrets in `error`, for callers that store or print it without the log. */
void log_mask_secrets(Error *error);

/* `dimension` is nullptr for an entry about the entire process. */
void log_line(LogLevel level, const char *dimension, const char *format, ...) PRINTF_LIKE(3, 4);
void log_error(LogLevel level, const char *dimension, const Error *error);
/* Shows `line` below the log until the next call; nullptr removes it. Does nothing if standard error is not a terminal
 * or entries are JSON. */
void log_progress(const char *line);
