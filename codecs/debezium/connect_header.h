/* Parses a key that a Kafka Connect header converter has printed, using the types of the key's Avro schema.
 *   SimpleHeaderConverter (the default): {"id":1,"day":2020-01-31}; JSON, except for dates and control characters
 *   JsonConverter: {"id":1}, or {"schema":...,"payload":{"id":1}}
 *   StringConverter: Struct{id=1} */
#pragma once

#include "codecs/avro/row.h"

/* Whether `header` has the delimiters of one of these forms. */
bool connect_header_is_struct(Bytes header);
/* Fills one value for each of the row's fields. Every failure is an ERROR_RECORD. */
[[nodiscard]] bool connect_header_read(Bytes header, const RowPlan *row, Arena *arena, Value *values, Error *error);
