/* The lexical layer of JSON, shared by the readers that cannot use jansson: json_text.c and exact_json.c need exact
 * numbers, and connect_header.c reads text that is not quite JSON. */
#pragma once

#include "base/core/scanner.h"

typedef struct {
    bool requires_storable_text;    /* reject \u0000 and unpaired surrogates, as jsonb does */
    bool allows_control_characters; /* accept them unescaped */
} JsonStringRules;

static inline void json_skip_whitespace(Scanner *input) {
    while (scan_char(input, ' ') || scan_char(input, '\n') || scan_char(input, '\t') || scan_char(input, '\r'))
        continue;
}

/* Reads a string from after its opening quote, and appends its unescaped contents to `out`, unless that is nullptr.
 * Returns nullptr on success. Otherwise returns the cause, and leaves `input` at the error. */
[[nodiscard]] const char *json_scan_string(Scanner *input, JsonStringRules rules, Buffer *out);
/* Advances from after an opening quote to after the closing quote, or to the end of `input`, without validation. */
void json_skip_string(Scanner *input);
