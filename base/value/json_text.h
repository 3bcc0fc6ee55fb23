/* Private to base/: validates and normalizes JSON text with exact numbers. jansson would round them to doubles. */
#pragma once

#include "base/core/buffer.h"

constexpr int MAX_JSON_DEPTH = 1000;

/* Validates `text`, which must be valid UTF-8, as PostgreSQL's json type does, or as the stricter jsonb does. */
[[nodiscard]] bool json_text_check(Bytes text, bool is_jsonb, Error *error);
/* These append `text` unchanged if it is not valid JSON. The canonical form is the jsonb form with normalized numbers.
 */
void json_text_print_as_jsonb(Buffer *out, Bytes text);
void json_text_canonicalize(Buffer *out, Bytes text);
