/* Decodes a record into a row of values. The record's schema is compiled once into a flat list of steps, one for each
 * field. This is the hot path of decoding. */
#pragma once

#include "base/value/change.h"
#include "codecs/avro/value.h"

typedef struct RowStep RowStep;
typedef struct RowPath RowPath;

typedef struct {
    RowSchema row_schema;
    const AvroMember *members; /* the top-level fields, which precede the nested ones in `row_schema` */
    RowStep *steps;
    size_t step_count;
    size_t fixed_bytes; /* the storage that one row needs for its fixed-width values */
    RowPath *paths;
    size_t path_count;
} RowPlan;

/* Allocates in `arena`. A node that is not a row yields one field, named "". `paths` are as in DecoderOptions. */
void row_plan_compile(RowPlan *plan, Arena *arena, const AvroNode *node, const char *const *paths, size_t path_count);
/* Returns one value for each field of `row_schema`. If the data is corrupt, returns nullptr and names the field in
 * `error`. */
[[nodiscard]] Value *row_plan_read(const RowPlan *plan, ValueReader *reader, Error *error);
