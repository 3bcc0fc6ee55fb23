/* The records of one schema that wait for their expressions. Private to transform.h, which describes the results. */
#pragma once

#include "consumer/pipeline/conditions.h"
#include "consumer/pipeline/expression_plan.h"

typedef struct {
    const DimensionConfig *config;
    const ExpressionPlan *plan;
    size_t condition_fields[CONDITION_COUNT]; /* in the plan's `row_schema`; NO_COLUMN unless the source supplies the
                                                 field */
    Buffer rows;                              /* of PendingRow */
    Buffer scratch;
    DbArray arrays[];
} ExpressionBatch;

ExpressionBatch *expression_batch_new(const DimensionConfig *config, const ExpressionPlan *plan);
void expression_batch_free(ExpressionBatch *batch);
void expression_batch_add(ExpressionBatch *batch, Arena *arena, Change *change);
/* Adds the size of the results to `result_bytes`. */
[[nodiscard]] bool expression_batch_evaluate(ExpressionBatch *batch, Db *db, Arena *arena, size_t *result_bytes,
                                             Error *error);
