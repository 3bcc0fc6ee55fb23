#include "base/core/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/core/text.h"
#include "base/terminal/color.h"
#include "base/time/instant.h"

#define ERASE_LINE "\r\033[K"

/* Global, because the process has one standard error stream. */
static struct {
    pthread_mutex_t lock;
    bool is_json;
    pthread_rwlock_t secrets_lock;
    Buffer secrets;  /* concatenated NUL-terminated strings */
    Buffer progress; /* the progress line on the terminal; empty if none is shown */
} logger = {.lock = PTHREAD_MUTEX_INITIALIZER, .secrets_lock = PTHREAD_RWLOCK_INITIALIZER};

static const struct {
    const char *name, *color;
} LEVELS[] = {
    [LOG_LEVEL_INFO] = {"info", "\033[2m"},
    [LOG_LEVEL_WARNING] = {"warning", "\033[33m"},
    [LOG_LEVEL_ERROR] = {"error", "\033[1;31m"},
};

void log_use_json(bool is_json) {
    logger.is_json = is_json;
}

/* Returns the length of the longest secret that is a prefix of `text`, or 0. */
static size_t get_longest_secret_length(const char *text) {
    size_t max_length = 0;
    for (size_t offset = 0, length; offset < logger.secrets.size; offset += length + 1) {
        const char *secret = (const char *)logger.secrets.data + offset;
        length = strlen(secret);
        if (length > max_length && strncmp(text, secret, length) == 0)
            max_length = length;
    }
    return max_length;
}

void log_add_secret(const char *secret) {
    pthread_rwlock_wrlock(&logger.secrets_lock);
    if (secret && get_longest_secret_length(secret) < strlen(secret))
        buffer_add(&logger.secrets, secret, strlen(secret) + 1);
    pthread_rwlock_unlock(&logger.secrets_lock);
}

/* Returns a copy that the caller frees. Overlapping secrets become one mask, so that no part of either is visible. */
static Buffer mask_secrets(const char *text) {
    Buffer out = {};
    size_t masked_end = 0;
    pthread_rwlock_rdlock(&logger.secrets_lock);
    for (size_t offset = 0; text[offset]; offset++) {
        size_t length = get_longest_secret_length(text + offset);
        if (offset >= masked_end)
            buffer_add(&out, length ? "***" : text + offset, length ? 3 : 1);
        if (offset + length > masked_end)
            masked_end = offset + length;
    }
    pthread_rwlock_unlock(&logger.secrets_lock);
    return out;
}

static void mask_in_place(char *text, size_t capacity) {
    Buffer masked = mask_secrets(text);
    snprintf(text, capacity, "%s", buffer_get_cstring(&masked));
    buffer_free(&masked);
}

void log_mask_secrets(Error *error) {
    mask_in_place(error->message, sizeof error->message);
    mask_in_place(error->hint, sizeof error->hint);
}

static void append_masked_text(Buffer *out, const char *prefix, const char *text) {
    Buffer masked = mask_secrets(text);
    buffer_add_text(out, prefix);
    text_append_escaped(out, masked.data, masked.size);
    buffer_free(&masked);
}

static void append_json_member(Buffer *out, const char *name, const char *text) {
    if (!text)
        return;
    Buffer masked = mask_secrets(text), sanitized = {};
    text_sanitize_utf8(&sanitized, masked.data, masked.size);
    buffer_printf(out, ",\"%s\":", name);
    text_append_json_string(out, sanitized.data, sanitized.size);
    buffer_free(&masked);
    buffer_free(&sanitized);
}

static void append_time(Buffer *out, const char *format, Instant now) {
    time_t seconds = (time_t)(now / SECOND);
    struct tm parts;
    char text[32];
    buffer_add(out, text, strftime(text, sizeof text, format, gmtime_r(&seconds, &parts)));
}

static void append_json_entry(Buffer *out, LogLevel level, const char *dimension, const char *message,
                              const char *hint) {
    Instant now = instant_now();
    append_time(out, "{\"time\":\"%Y-%m-%dT%H:%M:%S", now);
    buffer_printf(out, ".%03dZ\",\"level\":\"%s\"", (int)(now % SECOND / MILLISECOND), LEVELS[level].name);
    append_json_member(out, "dimension", dimension);
    append_json_member(out, "message", message);
    append_json_member(out, "hint", hint);
    buffer_add_text(out, "}\n");
}

static void append_text_entry(Buffer *out, LogLevel level, const char *dimension, const char *message,
                              const char *hint) {
    if (!isatty(STDERR_FILENO))
        append_time(out, "%Y-%m-%d %H:%M:%S ", instant_now());
    if (terminal_has_color(STDERR_FILENO))
        buffer_printf(out, "%s%s\033[0m", LEVELS[level].color, LEVELS[level].name);
    else
        buffer_add_text(out, LEVELS[level].name);
    if (dimension)
        append_masked_text(out, " ", dimension);
    append_masked_text(out, dimension ? ": " : " ", message);
    if (hint)
        append_masked_text(out, "\nhint: ", hint);
    buffer_add_byte(out, '\n');
}

static void write_entry(LogLevel level, const char *dimension, const char *message, const char *hint) {
    Buffer out = {};
    pthread_mutex_lock(&logger.lock);
    if (logger.progress.size)
        buffer_add_text(&out, ERASE_LINE);
    (logger.is_json ? append_json_entry : append_text_entry)(&out, level, dimension, message, hint);
    buffer_add(&out, logger.progress.data, logger.progress.size);
    fwrite(out.data, 1, out.size, stderr);
    pthread_mutex_unlock(&logger.lock);
    buffer_free(&out);
}

void log_line(LogLevel level, const char *dimension, const char *format, ...) {
    char message[16384];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    write_entry(level, dimension, message, nullptr);
}

void log_error(LogLevel level, const char *dimension, const Error *error) {
    write_entry(level, dimension, error->message, error->hint[0] ? error->hint : nullptr);
}

void log_progress(const char *line) {
    if (logger.is_json || !isatty(STDERR_FILENO))
        return;
    pthread_mutex_lock(&logger.lock);
    bool was_shown = logger.progress.size > 0;
    logger.progress.size = 0;
    if (line) {
        /* Disable line wrapping around the text, because ERASE_LINE erases only one terminal row. */
        append_masked_text(&logger.progress, "\033[?7l", line);
        buffer_add_text(&logger.progress, "\033[?7h");
    }
    if (line || was_shown)
        fprintf(stderr, ERASE_LINE "%s", buffer_get_cstring(&logger.progress));
    pthread_mutex_unlock(&logger.lock);
}
