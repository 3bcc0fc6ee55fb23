/* Private to base/: parses scalar values from PostgreSQL's text output and from the formats that are common in files.
 */
#pragma once

#include "base/value/value.h"

/* Parses the present value `text` as `kind`, without rounding. `result` may borrow from it. Fails with ERROR_RECORD. */
[[nodiscard]] bool value_from_text(Arena *arena, Value text, TypeKind kind, const ParseOptions *parse_options,
                                   Value *result, Error *error);
