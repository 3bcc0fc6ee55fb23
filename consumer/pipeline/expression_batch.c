#include "consumer/pipeline/expression_batch.h"

#include <stdlib.h>

#include "base/value/binary.h"
#include "scd/row_schema.h"
#include "scd/table/layout.h"

/* A change's row, or its `before` image. */
typedef struct {
    Change *change;
    const Value *source_values;
    Value *values;
    uint8_t *mask;
} PendingRow;

/* Which outputs a row needs. */
typedef enum { NEEDS_KEY, NEEDS_UNSTORED_ROW, NEEDS_ALL } RowNeeds;

ExpressionBatch *expression_batch_new(const DimensionConfig *config, const ExpressionPlan *plan) {
    ExpressionBatch *batch = must_calloc(1, sizeof *batch + (plan->input_count + 1) * sizeof(DbArray));
    *batch = (ExpressionBatch){.config = config, .plan = plan};
    for (ConditionKind kind = 0; kind < CONDITION_COUNT; kind++) {
        const char *field = condition_get(config, kind)->field;
        size_t index = field ? row_schema_find_field(&plan->row_schema, field) : NO_COLUMN;
        batch->condition_fields[kind] =
            index != NO_COLUMN && plan->source_indexes[index] != NO_COLUMN ? index : NO_COLUMN;
    }
    return batch;
}

void expression_batch_free(ExpressionBatch *batch) {
    db_arrays_free(batch->arrays, batch->plan->input_count + 1);
    buffer_free(&batch->rows);
    buffer_free(&batch->scratch);
    free(batch);
}

static void store_result(const PendingRow *row, const ExpressionOutput *output, Value value) {
    if (output->field_index != NO_COLUMN)
        row->values[output->field_index] = value;
    else if (value.size == SIZE_INVALID)
        row->change->where_error = (const char *)value.data;
    else if (value.size > 0)
        row->change->is_excluded = !*value.data;
}

static Value get_input_value(const ExpressionInput *input, const PendingRow *row) {
    Value value = row->source_values[input->field_index];
    return value.size == SIZE_NULL && input->is_partial ? (Value){nullptr, SIZE_MISSING} : value;
}

/* Returns whether the row has a value for every input. Otherwise stores the result that follows from those it lacks. */
static bool check_inputs(const ExpressionPlan *plan, const ExpressionOutput *output, const PendingRow *row,
                         Arena *arena) {
    const char *omitted_name = nullptr, *setting = output->expression->setting;
    Value omitted = {nullptr, SIZE_MISSING};
    bool may_have_changed = false;
    for (size_t i = 0; i < output->input_count; i++) {
        const ExpressionInput *input = &plan->inputs[output->input_indexes[i]];
        const char *name = plan->source_schema->fields[input->field_index].name;
        Value value = get_input_value(input, row);
        if (value.size == SIZE_INVALID) {
            const char *cause = arena_printf(arena, "`%s`: field \"%s\": %s", setting, name, (const char *)value.data);
            store_result(row, output, value_make_invalid(cause));
            return false;
        }
        omitted_name = value_is_unresolved(value) ? name : omitted_name;
        omitted = value.size == SIZE_UNCHANGED ? value : omitted;
        may_have_changed |= value.size != SIZE_UNCHANGED && value.size != SIZE_MISSING;
    }
    if (!omitted_name)
        return true;
    if (!output->is_key && (may_have_changed || output->field_index == NO_COLUMN))
        omitted = value_make_invalid(arena_printf(
            arena, "`%s` reads the field \"%s\", which the record omits as unchanged", setting, omitted_name));
    store_result(row, output, omitted);
    return false;
}

static Value *copy_source_values(const ExpressionPlan *plan, Arena *arena, const Value *source_values) {
    Value *values = arena_alloc(arena, plan->row_schema.field_count * sizeof *values);
    for (size_t i = 0; i < plan->row_schema.field_count; i++)
        values[i] = plan->source_indexes[i] == NO_COLUMN ? NULL_VALUE : source_values[plan->source_indexes[i]];
    return values;
}

static void add_row(ExpressionBatch *batch, Arena *arena, PendingRow row, RowNeeds needs) {
    const ExpressionPlan *plan = batch->plan;
    bool is_pending = false;
    row.mask = arena_alloc(arena, plan->output_count);
    for (size_t i = 0; i < plan->output_count; i++) {
        const ExpressionOutput *output = &plan->outputs[i];
        bool is_needed = needs == NEEDS_KEY
                             ? output->is_key
                             : output->is_always_needed || (needs == NEEDS_ALL && !row.change->where_error);
        row.mask[i] = is_needed && check_inputs(plan, output, &row, arena);
        is_pending |= row.mask[i];
    }
    if (is_pending)
        buffer_add(&batch->rows, &row, sizeof row);
}

/* Such a row may hold anything, and each error costs a bisection. */
static bool is_unstored_row(ExpressionBatch *batch, Arena *arena, const Change *change) {
    for (ConditionKind kind = 0; kind < CONDITION_COUNT; kind++)
        if (batch->condition_fields[kind] != NO_COLUMN &&
            condition_matches(batch->config, kind, change, batch->condition_fields[kind], arena, &batch->scratch))
            return true;
    return change->kind == CHANGE_DELETE;
}

void expression_batch_add(ExpressionBatch *batch, Arena *arena, Change *change) {
    const ExpressionPlan *plan = batch->plan;
    const Value *source_values = change->values;
    change->source_schema = change->row_schema;
    change->source_values = source_values;
    change->row_schema = &plan->row_schema;
    change->values = copy_source_values(plan, arena, source_values);
    change->where_error = plan->where_error;
    change->values_error = plan->values_error;
    add_row(batch, arena, (PendingRow){change, source_values, change->values, nullptr},
            is_unstored_row(batch, arena, change) ? NEEDS_UNSTORED_ROW : NEEDS_ALL);
    if (!change->previous_values)
        return;
    PendingRow image = {change, change->previous_values, copy_source_values(plan, arena, change->previous_values),
                        nullptr};
    change->previous_values = image.values;
    add_row(batch, arena, image, NEEDS_KEY);
}

static void add_parameters(ExpressionBatch *batch, const PendingRow *row) {
    const ExpressionPlan *plan = batch->plan;
    bool is_read[plan->input_count + 1] = {};
    for (size_t i = 0; i < plan->output_count; i++)
        for (size_t j = 0; row->mask[i] && j < plan->outputs[i].input_count; j++)
            is_read[plan->outputs[i].input_indexes[j]] = true;
    db_array_add(&batch->arrays[0], (Value){row->mask, (int32_t)plan->output_count});
    for (size_t i = 0; i < plan->input_count; i++) {
        Value value = is_read[i] ? row->source_values[plan->inputs[i].field_index] : NULL_VALUE;
        if (value.size >= 0 && plan->inputs[i].type.is_array) {
            batch->scratch.size = 0;
            value_format(&batch->scratch, plan->inputs[i].type, value);
            value = (Value){batch->scratch.data, (int32_t)batch->scratch.size};
        }
        db_array_add(&batch->arrays[i + 1], value);
    }
}

typedef struct {
    ExpressionBatch *batch;
    Db *db;
    Arena *arena;
    size_t result_bytes;
} Evaluation;

static bool execute_rows(Evaluation *evaluation, const PendingRow *rows, size_t row_count, Error *error) {
    ExpressionBatch *batch = evaluation->batch;
    const ExpressionPlan *plan = batch->plan;
    expression_plan_start_arrays(plan, batch->arrays);
    for (size_t i = 0; i < row_count; i++)
        add_parameters(batch, &rows[i]);
    SCOPED_RESULT result = expression_plan_execute(plan, evaluation->db, batch->arrays, error);
    if (!result)
        return false;
    assert((size_t)PQntuples(result) == row_count);
    evaluation->result_bytes += PQresultMemorySize(result);
    for (size_t row = 0; row < row_count; row++)
        for (size_t i = 0; i < plan->output_count; i++)
            if (rows[row].mask[i])
                store_result(&rows[row], &plan->outputs[i],
                             value_copy(evaluation->arena, db_get_value(result, (int)row, (int)i)));
    return true;
}

/* Finds the expressions that fail for one row, by evaluating each alone. */
static bool evaluate_outputs_separately(Evaluation *evaluation, const PendingRow *row, Error *error) {
    const ExpressionPlan *plan = evaluation->batch->plan;
    uint8_t mask[plan->output_count] = {};
    PendingRow single = {row->change, row->source_values, row->values, mask};
    for (size_t i = 0; i < plan->output_count; i++) {
        const ExpressionOutput *output = &plan->outputs[i];
        if (!row->mask[i] || (!output->is_always_needed && (row->change->is_excluded || row->change->where_error)))
            continue;
        mask[i] = 1;
        if (!execute_rows(evaluation, &single, 1, error)) {
            error_add_context(error, "`%s`", output->expression->setting);
            if (error->kind == ERROR_TRANSIENT || error->kind == ERROR_CONFIG)
                return false;
            store_result(row, output, value_make_invalid(arena_strdup(evaluation->arena, error->message)));
        }
        mask[i] = 0;
    }
    return true;
}

/* A record can raise any SQLSTATE, such as a syntax error in a cast to jsonpath, so only a statement that also fails
 * without records is at fault itself. The next session compiles it again, and so adapts to a changed reference table
 * or names the invalid setting. */
static bool check_statement(Evaluation *evaluation, Error *error) {
    if (execute_rows(evaluation, nullptr, 0, error))
        return true;
    error->kind = ERROR_TRANSIENT;
    return false;
}

/* An ERROR_CONFIG is bisected too, so that its message names the setting. */
static bool bisect_rows(Evaluation *evaluation, const PendingRow *rows, size_t row_count, Error *error) {
    if (execute_rows(evaluation, rows, row_count, error))
        return true;
    if (error->kind == ERROR_TRANSIENT || (error->kind == ERROR_FATAL && !check_statement(evaluation, error)))
        return fail_with_context(error, "cannot evaluate the expressions");
    if (row_count == 1)
        return evaluate_outputs_separately(evaluation, rows, error);
    size_t half = row_count / 2;
    return bisect_rows(evaluation, rows, half, error) && bisect_rows(evaluation, rows + half, row_count - half, error);
}

bool expression_batch_evaluate(ExpressionBatch *batch, Db *db, Arena *arena, size_t *result_bytes, Error *error) {
    size_t row_count = batch->rows.size / sizeof(PendingRow);
    if (!row_count)
        return true;
    Evaluation evaluation = {batch, db, arena, 0};
    bool ok = bisect_rows(&evaluation, (const PendingRow *)batch->rows.data, row_count, error);
    *result_bytes += evaluation.result_bytes;
    batch->rows.size = 0;
    for (size_t i = 0; i <= batch->plan->input_count; i++)
        buffer_reset(&batch->arrays[i].bytes);
    return ok;
}
