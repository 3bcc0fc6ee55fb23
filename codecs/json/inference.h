/* Infers a schema for JSON objects that have none: flat rows, or Debezium's envelopes.
 *
 * The schema of flat rows has every field that was seen, so that objects which omit some of them share it. That of an
 * envelope has exactly the fields of its images, because a connector omits none. A field has the type of
 * its last value that was not null, except that it does not narrow from number to integer. A decoded value therefore
 * does not depend on earlier objects, or on where a run starts. */
#pragma once

#include "codecs/decoder.h"
#include "codecs/json/accessors.h"
#include "codecs/json/tokens.h"

/* Zero-initialize it, except for `options`. The other members map the names of fields to their schemas. */
typedef struct {
    const DecoderOptions *options;
    json_t *row, *source, *transaction;
} SchemaInference;

void inference_free(SchemaInference *inference);
void inference_declare_field(SchemaInference *inference, const char *name);
/* Returns a schema in the format of connect_schema.h that `object` matches, which the caller releases. Fails with
 * ERROR_RECORD, and is then unchanged. `scratch` is for temporary allocations. */
[[nodiscard]] json_t *inference_add_object(SchemaInference *inference, const JsonToken *object, Arena *scratch,
                                           Error *error);
