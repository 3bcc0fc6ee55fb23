/* Decodes Avro datums of one writer schema into changes. Both topics and container files use it. */
#pragma once

#include "codecs/debezium/envelope.h"

typedef struct DatumBranch DatumBranch;

typedef struct {
    const AvroNode *root;
    DatumBranch *branches; /* one for each branch if `root` is a union; otherwise one */
    size_t branch_count;
} DatumPlan;

/* Allocates in `arena`. `options` is nullptr for a key. A schema that contradicts `options->format` is an ERROR_FATAL.
 */
[[nodiscard]] bool datum_plan_compile(DatumPlan *plan, Arena *arena, const AvroNode *root,
                                      const DecoderOptions *options, Error *error);
/* Leaves the cursor after the datum. A null datum is a tombstone. Fails with ERROR_RECORD. */
[[nodiscard]] bool datum_plan_read(const DatumPlan *plan, ValueReader *reader, Change *change, Error *error);
/* Returns the plan that owns `row_schema`, or nullptr. */
const RowPlan *datum_plan_find_row_plan(const DatumPlan *plan, const RowSchema *row_schema);
