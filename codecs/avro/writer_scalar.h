/* Converts the text of one JSON scalar to its Avro representation, without rounding. Failures are
 * ERROR_RECORD. */
#pragma once

#include "codecs/avro/schema.h"

/* For an int or long node. Unless `is_number`, `text` is a date, a time or a timestamp. */
[[nodiscard]] bool datum_writer_convert_integer(Arena *arena, const AvroNode *node, Bytes text, bool is_number,
                                                const ParseOptions *parse_options, int64_t *number, Error *error);
/* For a float or double node. Also accepts NaN and the infinities. */
[[nodiscard]] bool datum_writer_convert_float(Arena *arena, const AvroNode *node, Bytes text, double *number,
                                              Error *error);
/* For a bytes or fixed node. `precision` is that of a decimal, or less than 1 if the schema declares none. */
[[nodiscard]] bool datum_writer_convert_bytes(Arena *arena, const AvroNode *node, Bytes text, int32_t precision,
                                              Bytes *bytes, Error *error);
