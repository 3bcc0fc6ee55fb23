/* Validates one expression against a source schema, and determines exactly which fields it reads. An identifier may
 * instead be a keyword or belong to a subquery's table, so PostgreSQL decides: a field is an input if the expression
 * does not compile without it. */
#pragma once

#include "consumer/pipeline/expression_plan.h"

typedef struct {
    ExpressionInput *items;
    size_t count;
    /* If set, the expression reads this field of another schema, and `items` are the fields that it may also read. */
    const char *missing_field;
} ExpressionInputs;

/* `row_schema` is the request's schema, with the names by which its fields can be read. Fails with ERROR_CONFIG, or
 * with ERROR_TRANSIENT. */
[[nodiscard]] bool expression_inputs_resolve(const ExpressionRequest *request, const RowSchema *row_schema,
                                             const Expression *expression, ExpressionInputs *inputs, Error *error);
