/* The `default` attribute of a record field. */
#pragma once

#include "codecs/avro/schema.h"

/* Returns `json` in Avro's binary encoding of `node`, so that the ordinary reader can decode it. `data` is nullptr if
 * `json` is nullptr, does not match `node`, or exceeds MAX_DEFAULT_BYTES. */
Bytes avro_encode_default(Arena *arena, const AvroNode *node, const json_t *json);
/* Decodes the default of a bytes or fixed type: UTF-8 `text` in which each code point, from 0 to 255, is one byte. */
Bytes avro_decode_default_bytes(Arena *arena, Bytes text);
