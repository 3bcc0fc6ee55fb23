/* Parses JSON into a jansson tree without rounding its numbers to doubles. */
#pragma once

#include <jansson.h>

#include "base/core/buffer.h"

/* Each number in `root` is an integer: the offset of the number's digits in `text`. */
typedef struct {
    json_t *root;
    const char *text;
} ExactJson;

/* Borrows `text`, which must be NUL-terminated. The caller releases `root`. Fails with ERROR_RECORD. */
[[nodiscard]] bool exact_json_parse(const char *text, size_t size, ExactJson *json, Error *error);
/* Returns a string's contents, a number as it was written, "true" or "false". Otherwise `data` is nullptr. */
Bytes exact_json_get_scalar(const ExactJson *json, const json_t *value);
