/* Turns JSON documents into Avro datums and their plans. The schema comes from the registry, from Kafka Connect's
 * wrapper {"schema": ..., "payload": ...}, or else from inference.h. Not thread-safe. */
#pragma once

#include "codecs/datum.h"
#include "codecs/json/inference.h"

typedef struct JsonPlan JsonPlan;

/* Zero-initialize it, except for `inference.options`, which is nullptr for keys, and `placeholder`. */
typedef struct {
    SchemaInference inference;
    const Placeholder *placeholder;
    Arena arena;
    Buffer tokens, datum;
    JsonPlan *plans;
    const JsonPlan *last_plan;
} JsonReader;

typedef struct {
    const DatumPlan
        *plan; /* valid until the reader is freed; nullptr for JSON's null, and for a key without a schema */
    Bytes datum;
    const JsonToken *root;          /* valid until the next read */
    const JsonToken **field_values; /* of the row, with nullptr for an absent field; nullptr if no field is absent */
    size_t field_count;
} JsonDatum;

void json_reader_free(JsonReader *reader);
/* `plan` is that of the document's JSON Schema, or nullptr. Allocates the datum in `arena`. Fails as decoder.h states.
 */
[[nodiscard]] bool json_reader_read(JsonReader *reader, Bytes text, const DatumPlan *plan, Arena *arena,
                                    JsonDatum *result, Error *error);
/* Returns the plan that owns `row_schema`, or nullptr. */
const RowPlan *json_reader_find_row_plan(const JsonReader *reader, const RowSchema *row_schema);
