/* The part of tidemark check that compiles a dimension's expressions, and evaluates them for the sampled rows. */
#include "base/terminal/output.h"
#include "consumer/cli/commands/check.h"
#include "consumer/pipeline/transform.h"
#include "scd/table/layout_open.h"

static const ExpressionPlan *compile_plan(const CheckContext *context, Transform *transform, const Sample *sample,
                                          Error *error) {
    Plan unused;
    /* check_dimension_table reports an error of the table. */
    const Layout *layout =
        layout_open_dry_run(context->db, &sample->request.dimension->spec, (SourceSchemas){}, &unused, error);
    const ExpressionPlan *plan =
        transform_get_row_plan(transform, sample->schemas.row, layout ? &layout->row_schemas : nullptr, error);
    layout_free(layout);
    return plan;
}

static bool evaluate_sample(Transform *transform, const ExpressionPlan *plan, const Sample *sample, Error *error) {
    Arena arena = {};
    Error warning;
    size_t failed_count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < sample->row_count; i++) {
        Change change = sample->rows[i].row;

        transform_add(transform, plan, &arena, &change);
        ok = transform_evaluate(transform, &arena, error);
        const char *cause = ok ? transform_find_error(sample->request.dimension, &change) : nullptr;
        if (cause && !failed_count++)
            error_set(&warning, ERROR_RECORD, "%s", cause);
        arena_reset(&arena);
    }
    if (failed_count) {
        error_add_context(&warning, "%zu of %zu rows would be rejected, such as", failed_count, sample->row_count);
        check_report_warning("expressions", &warning);
    }
    arena_free(&arena);
    return ok;
}

bool check_expressions(CheckContext *context, const DimensionConfig *dimension, Sample *sample) {
    if (!dimension->expression_count)
        return true;
    if (!context->db || !sample->schemas.row) {
        output_print_line("skipped  expressions: %s needed", context->db ? "the fields are" : "PostgreSQL is");
        return false;
    }
    Error error;
    Transform *transform = transform_new(dimension, context->config->conninfo, MAX_SAMPLE_BYTES);
    const ExpressionPlan *plan = compile_plan(context, transform, sample, &error);
    bool ok = plan && evaluate_sample(transform, plan, sample, &error);
    for (size_t i = 0; ok && i < plan->output_count; i++)
        output_print_line("ok       %s: %s", plan->outputs[i].expression->setting,
                          type_get_name(plan->outputs[i].type));
    if (ok)
        sample->schemas.row = row_schema_copy(&sample->arena, &plan->row_schema);
    else
        check_report_problem(context, "expressions", &error);
    transform_free(transform);
    return ok;
}
