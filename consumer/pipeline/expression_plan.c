#include "consumer/pipeline/expression_plan.h"

#include <strings.h>

#include "base/core/log.h"
#include "consumer/pipeline/conditions.h"
#include "consumer/pipeline/expression_inputs.h"
#include "consumer/pipeline/result_fields.h"
#include "scd/row_schema.h"
#include "scd/table/evolution.h"

static bool is_key_field(const TableSpec *spec, const char *field) {
    return field && name_list_contains(spec->key_fields, spec->key_field_count, field);
}

static bool is_always_needed(const DimensionConfig *config, const Expression *expression) {
    bool is_needed = is_key_field(&config->spec, expression->field) ||
                     config_find_expression(config, config->spec.updated_at) == expression;
    for (ConditionKind kind = 0; kind < CONDITION_COUNT; kind++)
        is_needed |= config_find_expression(config, condition_get(config, kind)->field) == expression;
    for (size_t i = 0; i < config->variable_count; i++)
        is_needed |= config_find_expression(config, config->variables[i].field) == expression;
    return is_needed;
}

static size_t find_or_add_input(Arena *arena, ExpressionPlan *plan, const ExpressionInput *input) {
    for (size_t i = 0; i < plan->input_count; i++) {
        if (strcmp(plan->inputs[i].identifier, input->identifier) != 0)
            continue;
        /* Text is the first type that is tried for a field without one, so another is a requirement. */
        if (plan->inputs[i].type.kind == TYPE_TEXT)
            plan->inputs[i].type = input->type;
        return i;
    }
    return arena_append(arena, plan->inputs, plan->input_count, *input);
}

static void add_output(const ExpressionRequest *request, ExpressionPlan *plan, const Expression *expression,
                       const ExpressionInputs *inputs) {
    ExpressionOutput output = {.expression = expression,
                               .field_index = NO_COLUMN,
                               .is_key = is_key_field(&request->config->spec, expression->field),
                               .is_always_needed = is_always_needed(request->config, expression)};
    for (size_t i = 0; i < inputs->count; i++)
        arena_append(request->arena, output.input_indexes, output.input_count,
                     find_or_add_input(request->arena, plan, &inputs->items[i]));
    plan->has_where |= !expression->field;
    arena_append(request->arena, plan->outputs, plan->output_count, output);
}

/* The previous result still holds only if the expression reads nothing that the record has. */
static void omit_output(const ExpressionRequest *request, ExpressionPlan *plan, const Expression *expression,
                        const ExpressionInputs *inputs) {
    const char *cause = arena_printf(request->arena, "`%s` reads the field \"%s\", which the record's schema lacks",
                                     expression->setting, inputs->missing_field);
    log_line(LOG_LEVEL_WARNING, request->config->spec.name, "%s, so %s", cause,
             expression->field && !inputs->count ? "its result is missing too" : "such records are rejected");
    if (!expression->field)
        plan->where_error = cause;
    else if (inputs->count)
        plan->values_error = cause;
}

static bool is_scalar_key(const ExpressionRequest *request) {
    return request->is_message_key && request->source_schema->field_count == 1 &&
           !*request->source_schema->fields[0].name;
}

/* A message key that is a single unnamed value is the source's value of the only key field. */
static const RowSchema *name_source_fields(const ExpressionRequest *request) {
    const TableSpec *spec = &request->config->spec;
    if (!is_scalar_key(request) || spec->key_field_count != 1)
        return evolution_apply_renames(request->arena, spec, request->source_schema);
    Field field = {.name = spec->key_fields[0], .type = request->source_schema->fields[0].type};
    return row_schema_copy(request->arena, &(RowSchema){.fields = &field, .field_count = 1});
}

static bool add_outputs(const ExpressionRequest *request, ExpressionPlan *plan, const RowSchema *named_schema,
                        Error *error) {
    const DimensionConfig *config = request->config;
    for (const Expression *expression = config->expressions;
         expression < config->expressions + config->expression_count; expression++) {
        if (request->is_message_key && !is_key_field(&config->spec, expression->field))
            continue;
        ExpressionInputs inputs;
        if (!expression_inputs_resolve(request, named_schema, expression, &inputs, error)) {
            if (!request->is_message_key || error->kind != ERROR_CONFIG)
                return false;
        } else if (inputs.missing_field) {
            omit_output(request, plan, expression, &inputs);
        } else {
            add_output(request, plan, expression, &inputs);
        }
    }
    return true;
}

static void append_guard(Buffer *sql, size_t output_index) {
    buffer_printf(sql, "case when get_byte(\"tidemark.mask\", %zu) = 1", output_index);
}

/* OFFSET 0 keeps the planner from merging the levels, which would evaluate an expression once for each reference. */
static const char *build_statement(const ExpressionRequest *request, const ExpressionPlan *plan) {
    Buffer sql = {};
    buffer_add_text(&sql, plan->has_where ? "select \"tidemark.where\"" : "select ");
    for (size_t i = plan->has_where; i < plan->output_count; i++) {
        bool depends_on_where = plan->has_where && !plan->outputs[i].is_always_needed;
        buffer_add_text(&sql, i ? ", " : "");
        append_guard(&sql, i);
        buffer_printf(&sql, "%s then %s end", depends_on_where ? " and \"tidemark.where\" is not false" : "",
                      plan->outputs[i].expression->sql);
    }
    if (plan->has_where) {
        buffer_add_text(&sql, " from (select *, ");
        append_guard(&sql, 0);
        buffer_printf(&sql, " then %s is true end as \"tidemark.where\"", plan->outputs[0].expression->sql);
    }
    buffer_add_text(&sql, " from (select unnest($1::bytea[]) as \"tidemark.mask\"");
    for (size_t i = 0; i < plan->input_count; i++) {
        Type type = plan->inputs[i].type;
        buffer_printf(&sql, ", unnest($%zu::%s[])::%s as %s", i + 2, type.is_array ? "text" : type_get_name(type),
                      type_get_name(type),
                      db_quote_identifier(request->db, request->arena, plan->inputs[i].identifier));
    }
    for (int level = 0; level <= plan->has_where; level++)
        buffer_add_text(&sql, " offset 0) " EXPRESSION_SOURCE_ALIAS);
    const char *text = arena_printf(request->arena, "%s offset 0", buffer_get_cstring(&sql));
    buffer_free(&sql);
    return text;
}

static bool prepare_statement(const ExpressionRequest *request, ExpressionPlan *plan, Error *error) {
    Db *db = request->db;
    const char *sql = build_statement(request, plan);
    if (!db_clear_result(db_check_result(db, PQprepare(db, "", sql, 0, nullptr), error)))
        return false;
    SCOPED_RESULT description = db_check_result(db, PQdescribePrepared(db, ""), error);
    if (!description)
        return false;
    const Field *fields = result_describe_fields(request->arena, description, &sql);
    for (size_t i = 0; i < plan->output_count; i++)
        plan->outputs[i].type = fields[i].type;
    plan->statement = sql;
    return expression_plan_prepare(plan, db, error);
}

bool expression_plan_prepare(const ExpressionPlan *plan, Db *db, Error *error) {
    return db_clear_result(
        db_check_result(db, PQprepare(db, plan->statement_name, plan->statement, 0, nullptr), error));
}

/* Returns the expression that takes the place of the field, which may be known by its previous name. */
static const Expression *find_replacement(const ExpressionRequest *request, const char *field) {
    const TableSpec *spec = &request->config->spec;
    const ColumnSpec *column = spec_find_column(spec, field);
    return column && (!request->is_message_key || is_key_field(spec, column->field))
               ? config_find_expression(request->config, column->field)
               : nullptr;
}

static void append_field(ExpressionPlan *plan, Field *fields, Field field, size_t source_index) {
    fields[plan->row_schema.field_count] = field;
    plan->source_indexes[plan->row_schema.field_count++] = source_index;
}

/* Appends the fields of the outputs that have none yet: that of `expression`, or all if it is nullptr. */
static void append_computed_fields(ExpressionPlan *plan, Field *fields, const Expression *expression) {
    for (ExpressionOutput *output = plan->outputs + plan->has_where; output < plan->outputs + plan->output_count;
         output++) {
        if (output->field_index != NO_COLUMN || (expression && output->expression != expression))
            continue;
        output->field_index = plan->row_schema.field_count;
        Field field = {.name = output->expression->field, .type = output->type};
        for (size_t i = 0; i < output->input_count; i++)
            field.has_provisional_type |= plan->inputs[output->input_indexes[i]].is_always_null;
        append_field(plan, fields, field, NO_COLUMN);
    }
}

static void build_row_schema(const ExpressionRequest *request, ExpressionPlan *plan, const RowSchema *named_schema) {
    const RowSchema *source = plan->source_schema;
    Field *fields = arena_array(request->arena, Field, source->field_count + plan->output_count);
    plan->source_indexes = arena_array(request->arena, size_t, source->field_count + plan->output_count);
    plan->row_schema = (RowSchema){.fields = fields,
                                   .is_untyped = source->is_untyped,
                                   .is_sparse = source->is_sparse,
                                   .record_name = source->record_name};
    for (size_t i = 0; i < source->field_count; i++) {
        const Expression *replacement = find_replacement(request, named_schema->fields[i].name);
        if (replacement)
            append_computed_fields(plan, fields, replacement);
        else
            append_field(plan, fields, source->fields[i], i);
    }
    append_computed_fields(plan, fields, nullptr);
}

ExpressionPlan *expression_plan_compile(const ExpressionRequest *request, Error *error) {
    ExpressionPlan *plan = arena_array(request->arena, ExpressionPlan, 1);
    *plan = (ExpressionPlan){.source_schema = request->source_schema, .statement_name = request->statement_name};
    const RowSchema *named_schema = name_source_fields(request);
    if (!add_outputs(request, plan, named_schema, error))
        return nullptr;
    if (plan->output_count && !prepare_statement(request, plan, error)) {
        error->kind = error->kind == ERROR_TRANSIENT ? ERROR_TRANSIENT : ERROR_CONFIG;
        error_add_context(error, "cannot prepare the expressions");
        return nullptr;
    }
    build_row_schema(request, plan, named_schema);
    return plan;
}

void expression_plan_start_arrays(const ExpressionPlan *plan, DbArray *arrays) {
    db_array_start(&arrays[0], type_get_oid(TYPE_BYTEA));
    for (size_t i = 0; i < plan->input_count; i++)
        db_array_start(&arrays[i + 1],
                       type_get_oid(plan->inputs[i].type.is_array ? TYPE_TEXT : plan->inputs[i].type.kind));
}

PGresult *expression_plan_execute(const ExpressionPlan *plan, Db *db, DbArray *arrays, Error *error) {
    size_t count = plan->input_count + 1;
    const char *data[count];
    int sizes[count], formats[count];
    for (size_t i = 0; i < count; i++) {
        Value array = db_array_to_value(&arrays[i]);
        data[i] = (const char *)array.data;
        sizes[i] = array.size;
        formats[i] = 1;
    }
    PGresult *result = PQexecPrepared(db, plan->statement_name, (int)count, data, sizes, formats, 1);
    bool is_write = result_has_sqlstate(result, SQLSTATE_READ_ONLY_TRANSACTION);
    result = db_check_result(db, result, error);
    if (is_write) {
        error->kind = ERROR_CONFIG;
        error_set_hint(error, "An expression must not write, or use a sequence.");
    }
    return result;
}
