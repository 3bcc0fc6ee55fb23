/* Avro's binary encoding of primitives. A value that arrives in another form, such as a default or a header, is encoded
 * first so that the ordinary reader can apply its logical type. */
#pragma once

#include "base/core/buffer.h"

void avro_append_long(Buffer *out, int64_t number);
void avro_append_float(Buffer *out, double number, bool is_single_precision);
/* Appends the length and then the bytes, which is also the encoding of a string. */
void avro_append_bytes(Buffer *out, Bytes bytes);

/* These return the same encodings in `arena`. */
Bytes avro_encode_long(Arena *arena, int64_t number);
Bytes avro_encode_bytes(Arena *arena, Bytes bytes);
