/* The output of commands, on standard output: lines, tables and JSON. Control characters are escaped here, so callers
 * pass untrusted text unchanged. */
#pragma once

#include <jansson.h>

#include "base/terminal/text_table.h"
#include "base/time/instant.h"

/* Prints exactly one line: a line break in the formatted text is escaped. */
void output_print_line(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints each line of `text` after `indent`, and appends `suffix` to the last line. */
void output_print_block(const char *indent, const char *text, const char *suffix);

/* Prints `value`, and releases the caller's reference to it. */
void output_print_json(json_t *value);
/* Returns a JSON string with invalid UTF-8 replaced, or JSON null if `text` is nullptr. */
json_t *json_from_text(const char *text);
/* Returns an RFC 3339 string in UTC, or JSON null for INSTANT_NONE. */
json_t *json_from_instant(Instant instant);

/* Formats the two largest units, as in "45s", "3m 20s" or "2d 4h". */
ShortString format_duration(int64_t microseconds);
/* Formats with thousands separators, as in "1,234,567". */
ShortString format_count(int64_t number);

static inline const char *get_plural_suffix(int64_t count) {
    return count == 1 ? "" : "s";
}
