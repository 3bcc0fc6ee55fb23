/* Compiles a dimension's expressions for one source schema into one prepared statement.
 *
 * The statement's parameters are arrays with an element for each record: first the masks, and then the values of each
 * input. A mask has a byte for each output, which is 1 if it is to be evaluated. The statement returns a row for each
 * record, in order, with a column for each output. */
#pragma once

#include "consumer/config/config.h"
#include "scd/state/row_schemas.h"

/* A source field, under the identifier by which an expression reads it. */
typedef struct {
    const char *identifier;
    size_t field_index;
    Type type;           /* an array is passed as text, because unnest would flatten it */
    bool is_partial;     /* `null_means_unchanged` applies to it */
    bool is_always_null; /* so that `type` can be any with which the expression compiles */
} ExpressionInput;

typedef struct {
    const Expression *expression;
    size_t *input_indexes;
    size_t input_count;
    Type type;
    size_t field_index; /* in the plan's `row_schema`; NO_COLUMN for `where` */
    bool is_key;
    /* It is the key, `updated_at`, or the field of a condition or variable, which a row needs even if it is not stored.
     * The other outputs are not evaluated for a row that fails `where`. */
    bool is_always_needed;
} ExpressionOutput;

typedef struct {
    const RowSchema *source_schema;
    RowSchema row_schema;   /* the source's fields that no expression replaces, and the computed ones */
    size_t *source_indexes; /* for each field of `row_schema`; NO_COLUMN for a computed one */
    ExpressionInput *inputs;
    size_t input_count;
    ExpressionOutput *outputs; /* omits the expressions that read a field which the schema lacks */
    size_t output_count;
    bool has_where;           /* it is outputs[0] */
    const char *where_error;  /* why `where` is omitted, or nullptr */
    const char *values_error; /* why the rows cannot be stored without an omitted expression, or nullptr */
    const char *statement_name, *statement;
} ExpressionPlan;

typedef struct {
    Db *db;
    Arena *arena;
    const DimensionConfig *config;
    const RowSchema *source_schema;
    /* The schema is that of a message key. Only the key's expressions apply, and those that fail to compile are
     * omitted. */
    bool is_message_key;
    const RowSchemaHistory *history; /* shows that a field is missing, not misspelled; may be nullptr */
    const char *statement_name;
} ExpressionRequest;

/* An invalid expression is an ERROR_CONFIG that names its setting. */
[[nodiscard]] ExpressionPlan *expression_plan_compile(const ExpressionRequest *request, Error *error);
/* Prepares the statement on another connection than that of the request. */
[[nodiscard]] bool expression_plan_prepare(const ExpressionPlan *plan, Db *db, Error *error);
/* `arrays` are the statement's parameters, and the result is in binary format. Fails with ERROR_RECORD if a record's
 * values cause the error. */
[[nodiscard]] PGresult *expression_plan_execute(const ExpressionPlan *plan, Db *db, DbArray *arrays, Error *error);
/* Empties the `input_count` + 1 `arrays`, and sets their element types. */
void expression_plan_start_arrays(const ExpressionPlan *plan, DbArray *arrays);
