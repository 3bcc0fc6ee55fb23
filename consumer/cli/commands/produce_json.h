/* Writes the keys and values that `produce` sends to a dimension with `serialization: json`. */
#pragma once

#include "codecs/json/exact_json.h"

/* Appends `value`, whose numbers belong to `json`, as compact JSON. Each number keeps its original text. */
void produce_json_write(Buffer *out, const ExactJson *json, const json_t *value);
