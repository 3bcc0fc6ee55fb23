/* The warehouse's side of tidemark check: grants, the type mapping and the DDL. */
#include "base/terminal/output.h"
#include "consumer/cli/commands/check.h"
#include "consumer/pipeline/conditions.h"
#include "scd/row_schema.h"

#include "scd/table/index_advice.h"
#include "scd/table/layout_open.h"

static const char SQL_GRANTS_MISSING[] = {
#embed "sql/grants_missing.sql" suffix(, 0)
};

#define INDENT "         "

constexpr size_t MAX_ADVICE_COUNT = 8;

static void check_grants(CheckContext *context, const TableSpec *spec) {
    Error error;
    SCOPED_RESULT missing = db_query(context->db, &error, SQL_GRANTS_MISSING, spec->schema, spec->table,
                                     spec->has_manual_ddl ? "false" : "true", spec->history.names[ROLE_SURROGATE_KEY]);
    if (missing && !PQntuples(missing)) {
        output_print_line("ok       grants");
        return;
    }
    if (missing)
        error_set(&error, ERROR_FATAL, "the role %s lacks rights; an administrator can run:", PQuser(context->db));
    check_report_problem(context, "grants", &error);
    for (int i = 0; i < PQntuples(missing); i++)
        output_print_line(INDENT "%s;", PQgetvalue(missing, i, 0));
}

static void report_field_warning(const char *, const Error *warning) {
    check_report_warning("fields", warning);
}

static void check_conditions(CheckContext *context, const DimensionConfig *dimension, const RowSchema *row_schema) {
    Arena arena = {};
    Error error;
    if (!conditions_check_fields(dimension, row_schema, &arena, report_field_warning, &error))
        check_report_problem(context, "fields", &error);
    arena_free(&arena);
}

static const char *get_policy_name(const Layout *layout, const MappedField *mapped_field, const char *field) {
    const TableSpec *spec = layout->spec;
    if (mapped_field->column < layout->fold_options.key_column_count)
        return "key";
    return name_list_contains(&spec->updated_at, spec->updated_at != nullptr, field)
               ? "updated_at"
               : POLICY_NAMES[spec_get_policy(spec, field)];
}

static void print_mapping(const Layout *layout, const RowSchema *row_schema) {
    TextTable table = {};
    text_table_add_header(&table, INDENT "FIELD|TYPE|COLUMN|TYPE|POLICY");
    for (const Field *field = row_schema->fields; field < row_schema->fields + row_schema->field_count; field++) {
        const MappedField *mapped_field = mapping_find_field(&layout->mapping, field->name);
        text_table_printf(&table, INDENT "%s", field->name);
        text_table_add_text(&table, type_get_name(field->type));
        if (mapped_field && mapped_field->column != NO_COLUMN) {
            text_table_add_text(&table, layout->columns[mapped_field->column]->name);
            text_table_add_text(&table, layout->columns[mapped_field->column]->sql_type);
            text_table_add_text(&table, get_policy_name(layout, mapped_field, field->name));
        } else {
            text_table_add_text(&table, "-");
            text_table_add_text(&table, "-");
            text_table_add_text(&table, mapped_field ? "left out: the table has no such column" : "not stored");
        }
        text_table_end_row(&table);
    }
    text_table_print(&table);
}

static bool may_run_ddl(Db *db, const Layout *layout, const Plan *plan, Error *error) {
    if (layout->spec->has_manual_ddl)
        return fail(error, ERROR_FATAL, "`ddl` is manual, so run the statements below first");
    if (plan->creates_table)
        return true;
    SCOPED_RESULT is_owner =
        db_query(db, error, "select pg_has_role(relowner, 'usage') from pg_class where oid = $1::regclass",
                 layout->catalog.quoted_name);
    if (is_owner && !db_get_bool(is_owner, 0, 0))
        return fail(error, ERROR_FATAL, "only its owner may alter it, so have the statements below run first");
    return is_owner;
}

static void print_plan(CheckContext *context, const Layout *layout, const Plan *plan, const RowSchema *row_schema) {
    Error error, advice[MAX_ADVICE_COUNT];
    if (plan->statement_count && !may_run_ddl(context->db, layout, plan, &error))
        check_report_problem(context, "table", &error);
    else
        output_print_line("ok       table: %s %s", layout->catalog.quoted_name,
                          plan->creates_table       ? "will be created"
                          : !layout->catalog.exists ? "will be created from the first row"
                          : !layout->state.settings ? "will be taken over"
                          : plan->statement_count   ? "will be altered"
                                                    : "needs no change");
    if (!layout_has_table(layout))
        return;
    if (!layout->state.settings && layout->state.cutover != INSTANT_NONE)
        output_print_line(INDENT "Events before %s will not change its rows.",
                          instant_format(layout->state.cutover).text);
    for (size_t i = 0, count = index_advice_build(layout, advice, COUNT_OF(advice)); i < count; i++)
        check_report_warning("indexes", &advice[i]);
    if (row_schema) {
        output_print_line("%s", "");
        print_mapping(layout, row_schema);
    }
    if (plan->statement_count)
        output_print_line("%s", "");
    for (size_t i = 0; i < plan->statement_count; i++)
        output_print_block(INDENT, plan->statements[i], ";");
}

void check_dimension_table(CheckContext *context, const DimensionConfig *dimension, SourceSchemas schemas) {
    if (schemas.row)
        check_conditions(context, dimension, schemas.row);
    if (!context->db) {
        output_print_line("skipped  table: PostgreSQL is needed");
        return;
    }
    check_grants(context, &dimension->spec);
    Error error;
    Plan plan;
    const Layout *layout = layout_open_dry_run(context->db, &dimension->spec, schemas, &plan, &error);
    if (layout)
        print_plan(context, layout, &plan, schemas.row);
    else
        check_report_problem(context, "table", &error);
    layout_free(layout);
}
