/* PostgreSQL arrays. The binary format is a header of three 32-bit integers (dimension count, whether any element is
 * NULL, element OID); then the length and lower bound of each dimension; then the size and bytes of each element.
 * The functions implement their namesakes in value.h for a present array. */
#pragma once

#include "base/value/value.h"

constexpr size_t ARRAY_HEADER_BYTES = 12;
constexpr size_t ARRAY_DIMENSION_BYTES = 8;

void value_array_canonicalize(Buffer *out, Type type, Value value);
void value_array_format(Buffer *out, Type type, Value value);
[[nodiscard]] bool value_array_convert(Arena *arena, Type from, Value value, Type to, const ParseOptions *parse_options,
                                       Value *result, Error *error);
/* Parses an array literal, such as {1,2}, as a text[]. Fails with ERROR_RECORD. */
[[nodiscard]] bool value_array_parse(Arena *arena, Value text, Value *result, Error *error);
