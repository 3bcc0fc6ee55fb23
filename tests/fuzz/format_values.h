/* Formats every decoded value, so that the sanitizers check its bytes. */
#pragma once

#include "base/value/change.h"

static inline void format_values(const Change *change) {
    Buffer text = {};
    for (size_t i = 0; change->row_schema && i < change->row_schema->field_count; i++)
        if (change->values[i].size >= 0)
            value_format(&text, change->row_schema->fields[i].type, change->values[i]);
    buffer_free(&text);
}
