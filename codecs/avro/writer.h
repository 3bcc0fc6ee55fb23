/* Encodes plain JSON as Avro, for `tidemark produce`. Unlike Avro's own JSON encoding, it accepts bare values for
 * unions, ISO 8601 text for dates, and numbers for decimals. It never rounds. Failures are ERROR_RECORD. */
#pragma once

#include "codecs/avro/schema.h"
#include "codecs/json/exact_json.h"

typedef struct DatumWriter DatumWriter;

/* Keeps a reference to `schema`. Borrows `parse_options`, which apply to dates and timestamps. */
[[nodiscard]] DatumWriter *datum_writer_new(json_t *schema, const ParseOptions *parse_options, Error *error);
void datum_writer_free(DatumWriter *writer);
const AvroNode *datum_writer_get_schema(const DatumWriter *writer);
/* Appends the datum for `value`, whose scalars must belong to `json`. The error names the field. */
[[nodiscard]] bool datum_writer_write(DatumWriter *writer, const ExactJson *json, const json_t *value, Buffer *out,
                                      Error *error);
