/* Validation and escaping of untrusted text. */
#pragma once

#include "base/core/buffer.h"

/* Whether PostgreSQL can store the bytes as text. */
bool text_is_valid_utf8_without_nul(const uint8_t *text, size_t size);
/* Appends the text with U+FFFD for each NUL and each invalid sequence. */
void text_sanitize_utf8(Buffer *out, const uint8_t *text, size_t size);
/* Appends the text with control characters, direction overrides and invalid bytes escaped, for logs and terminals. */
void text_append_escaped(Buffer *out, const void *text, size_t size);
/* Appends a JSON string, quotes included. The text must be valid UTF-8. */
void text_append_json_string(Buffer *out, const void *text, size_t size);
/* Returns the candidate with the smallest edit distance from `name`, or nullptr if none is close enough to suggest. */
const char *text_find_closest_match(const char *name, const char *const *candidates, size_t count);

typedef struct {
    char text[48];
} TruncatedText;

/* Returns about the first 40 bytes as valid UTF-8, followed by "..." if truncated, for quoting in an error message. */
TruncatedText text_truncate_for_message(const void *text, size_t size);
