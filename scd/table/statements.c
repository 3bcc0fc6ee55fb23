#include "scd/table/statements.h"

#include "scd/fold/window.h"
#include "scd/table/layout.h"

/* LIMIT NULL removes no rows, but a limit that is not a constant lowers the planner's row estimate, so that it uses the
 * index regardless of the statistics. */
#define ESTIMATE_ONE_ROW " limit (select null::bigint)"

static const char *finish_sql(Arena *arena, Buffer *sql) {
    const char *text = arena_strndup(arena, sql->data, sql->size);
    buffer_free(sql);
    return text;
}

static const char *get_parameter_type(const StatementParameter *parameter) {
    return parameter->kind == PARAMETER_KEY ? column_get_parameter_type(parameter->column)
                                            : parameter->column->sql_type;
}

static void add_selected_column(Buffer *sql, const TableColumn *column) {
    if (column)
        buffer_printf(sql, ", %s%s", column->is_planned ? "null::" : "t.",
                      column->is_planned ? column->sql_type : column->quoted_name);
}

/* Returns the role that orders a key's rows, or ROLE_COUNT if a key has only one row. */
static Role get_order_role(const Layout *layout) {
    return layout->fold_options.is_versioned ? spec_get_order_role(layout->spec) : ROLE_COUNT;
}

static void add_order_by(Buffer *sql, const Layout *layout, const char *prefix, const char *direction) {
    Role role = get_order_role(layout);
    if (role == ROLE_COUNT)
        return;
    buffer_printf(sql, "%s t.%s%s", prefix, layout->roles[role]->quoted_name, direction);
    /* Another tool may have written two versions with the same start. */
    const Role tie_breakers[] = {ROLE_VALID_TO, ROLE_SURROGATE_KEY};
    for (size_t i = 0; i < COUNT_OF(tie_breakers) && !layout->state.has_created_table; i++)
        if (layout->roles[tie_breakers[i]] && tie_breakers[i] != role)
            buffer_printf(sql, ", t.%s%s", layout->roles[tie_breakers[i]]->quoted_name, direction);
}

typedef enum { ROWS_LAST, ROWS_WINDOW, ROWS_BOUNDED_WINDOW, ROWS_ALL } RowSelection;

/* A window starts at the last row that starts before the boundary u.start. */
static void add_window_condition(Buffer *sql, const Layout *layout, const char *match) {
    const char *valid_from = layout->roles[ROLE_VALID_FROM]->quoted_name;
    buffer_printf(
        sql,
        " and t.%s >= coalesce((select t.%s from %s t where %s and t.%s < u.start order by 1 desc limit 1), u.start)",
        valid_from, valid_from, layout->catalog.quoted_name, match, valid_from);
}

/* A bounded window ends with the trailing rows, which start after the boundary u.time_limit. */
static void add_window_end_condition(Buffer *sql, const Layout *layout, const char *match) {
    const char *valid_from = layout->roles[ROLE_VALID_FROM]->quoted_name;
    buffer_printf(sql,
                  " and t.%s <= coalesce((select t.%s from %s t where %s and t.%s > u.time_limit "
                  "order by 1 offset %zu limit 1), 'infinity')",
                  valid_from, valid_from, layout->catalog.quoted_name, match, valid_from,
                  WINDOW_TRAILING_ROW_COUNT - 1);
}

static const char *build_select(Arena *arena, const Layout *layout, RowSelection selection) {
    Buffer sql = {}, columns = {}, keys = {};
    size_t key_column_count = layout->fold_options.key_column_count;
    for (size_t i = 0; i < layout->fold_options.column_count; i++)
        add_selected_column(&columns, layout->columns[i]);
    for (size_t role = 0; role < READABLE_ROLE_COUNT; role++)
        add_selected_column(&columns, layout->roles[role]);
    buffer_add_text(&columns, layout->catalog.has_xmin ? ", t.xmin" : "");
    add_selected_column(&columns, layout->metadata_column);
    buffer_printf(&keys, "(select generate_series(1, cardinality($1::%s[])) key_index, %s",
                  column_get_parameter_type(layout->columns[0]),
                  layout_list_key_columns(arena, layout, "unnest({parameter}::{parameter_type}[]) k{index}"));
    const char *match = layout_join_key_columns(arena, layout, " and ", "t.{column} = u.k{index}");
    bool is_window = selection == ROWS_WINDOW || selection == ROWS_BOUNDED_WINDOW;
    if (is_window)
        buffer_printf(&keys, ", unnest($%zu::%s[]) start", key_column_count + 1,
                      layout->roles[ROLE_VALID_FROM]->sql_type);
    if (selection == ROWS_BOUNDED_WINDOW)
        buffer_printf(&keys, ", unnest($%zu::%s[]) time_limit", key_column_count + 2,
                      layout->roles[ROLE_VALID_FROM]->sql_type);
    if (layout->has_key_index) {
        buffer_printf(&sql, "select u.key_index, t.* from %s) u, lateral (select %s from %s t where %s",
                      buffer_get_cstring(&keys), buffer_get_cstring(&columns) + 2, layout->catalog.quoted_name, match);
        if (is_window)
            add_window_condition(&sql, layout, match);
        if (selection == ROWS_BOUNDED_WINDOW)
            add_window_end_condition(&sql, layout, match);
        add_order_by(&sql, layout, " order by", selection == ROWS_LAST ? " desc" : "");
        buffer_add_text(&sql, selection == ROWS_LAST ? " limit 1) t" : " offset 0) t");
    } else {
        buffer_printf(&sql, "select u.key_index%s from %s) u join %s t on %s order by u.key_index",
                      buffer_get_cstring(&columns), buffer_get_cstring(&keys), layout->catalog.quoted_name, match);
        add_order_by(&sql, layout, ",", "");
    }
    buffer_free(&columns);
    buffer_free(&keys);

    return finish_sql(arena, &sql);
}

static void add_parameter(Arena *arena, RowStatement *statement, StatementParameter parameter) {
    bool is_retired = parameter.kind == PARAMETER_VALUE && !parameter.column->quoted_name;
    if (parameter.column && !is_retired)
        arena_append(arena, statement->parameters, statement->parameter_count, parameter);
}

static void add_role_parameter(Arena *arena, const Layout *layout, RowStatement *statement, Role role) {
    add_parameter(arena, statement, (StatementParameter){PARAMETER_ROLE, role, layout->roles[role]});
}

static void add_row_identity_parameters(Arena *arena, const Layout *layout, RowStatement *statement) {
    const TableColumn *surrogate = layout->roles[ROLE_SURROGATE_KEY];
    /* In a type 1 table, the natural key is as fast as the surrogate key, and the batch is already sorted by it. */
    bool uses_surrogate_key = surrogate && catalog_has_index(&layout->catalog, &surrogate, 1) &&
                              (layout->fold_options.is_versioned || !layout->has_key_index);
    Role role = uses_surrogate_key || (surrogate && layout->fold_options.is_versioned) ? ROLE_SURROGATE_KEY
                                                                                       : get_order_role(layout);
    if (role != ROLE_COUNT)
        add_parameter(arena, statement, (StatementParameter){PARAMETER_STORED_ROLE, role, layout->roles[role]});
    for (size_t i = 0; i < layout->fold_options.key_column_count && !uses_surrogate_key; i++)
        add_parameter(arena, statement, (StatementParameter){PARAMETER_KEY, i, layout->columns[i]});
    static const TableColumn XMIN = {.name = "xmin", .quoted_name = "xmin", .type_oid = 28, .sql_type = "xid"};
    add_parameter(arena, statement,
                  (StatementParameter){PARAMETER_XMIN, 0, layout->catalog.has_xmin ? &XMIN : nullptr});
}

static void add_unnest_subquery(Buffer *sql, const Layout *layout, const RowStatement *statement) {
    for (size_t i = 0; i < statement->parameter_count; i++)
        buffer_printf(sql, "%s unnest($%zu::%s[]) c%zu", i ? "," : "(select", i + 1,
                      get_parameter_type(&statement->parameters[i]), i);
    buffer_printf(sql, "%s) u", layout->has_key_index ? ESTIMATE_ONE_ROW : "");
}

static void add_where_clause(Buffer *sql, const RowStatement *statement) {
    for (size_t i = 0; i < statement->parameter_count && statement->parameters[i].kind >= PARAMETER_KEY; i++)
        buffer_printf(sql, " %s t.%s = u.c%zu", i ? "and" : "where", statement->parameters[i].column->quoted_name, i);
}

static const char *build_where_clause(Arena *arena, const RowStatement *statement) {
    Buffer sql = {};
    add_where_clause(&sql, statement);
    return finish_sql(arena, &sql);
}

/* `rows` is the subquery u. */
static const char *build_update(Arena *arena, const Layout *layout, const RowStatement *statement, Buffer *rows) {
    Buffer assignments = {};
    for (size_t i = 0; i < statement->parameter_count; i++)
        if (statement->parameters[i].kind < PARAMETER_KEY)
            buffer_printf(&assignments, "%s%s = u.c%zu", assignments.size ? ", " : "",
                          statement->parameters[i].column->quoted_name, i);
    return system_time_build_update(arena, layout, finish_sql(arena, rows), finish_sql(arena, &assignments),
                                    build_where_clause(arena, statement));
}

static void build_insert(Arena *arena, const Layout *layout, RowStatement *insert) {
    for (size_t i = 0; i < layout->fold_options.column_count; i++)
        add_parameter(arena, insert, (StatementParameter){PARAMETER_VALUE, i, layout->columns[i]});
    for (Role role = 0; role < ROLE_COUNT; role++)
        add_role_parameter(arena, layout, insert, role);
    add_parameter(arena, insert, (StatementParameter){PARAMETER_METADATA, 0, layout->metadata_column});
    Buffer sql = {};
    buffer_printf(&sql, "copy %s (", layout->catalog.quoted_name);
    for (size_t i = 0; i < insert->parameter_count; i++)
        buffer_printf(&sql, "%s%s", i ? ", " : "", insert->parameters[i].column->quoted_name);
    buffer_add_text(&sql, ") from stdin (format binary)");
    insert->sql = finish_sql(arena, &sql);
}

static void build_close(Arena *arena, const Layout *layout, RowStatement *close) {
    add_row_identity_parameters(arena, layout, close);
    add_role_parameter(arena, layout, close, ROLE_VALID_TO);
    add_role_parameter(arena, layout, close, ROLE_CURRENT);
    add_role_parameter(arena, layout, close, ROLE_LOADED_AT);
    Buffer rows = {};
    add_unnest_subquery(&rows, layout, close);
    close->sql = build_update(arena, layout, close, &rows);
}

static bool has_array_parameter(const RowStatement *statement) {
    for (size_t i = 0; i < statement->parameter_count; i++)
        if (strchr(statement->parameters[i].column->sql_type, '['))
            return true;
    return false;
}

/* The values of an array column cannot be sent as one array parameter. A table that has such a column is updated from
 * an array of records, which is slower. */
static void build_rewrite(Arena *arena, const Layout *layout, Statements *statements) {
    RowStatement *rewrite = &statements->rewrite;
    add_row_identity_parameters(arena, layout, rewrite);
    for (size_t i = layout->fold_options.key_column_count; i < layout->fold_options.column_count; i++)
        add_parameter(arena, rewrite, (StatementParameter){PARAMETER_VALUE, i, layout->columns[i]});
    for (Role role = ROLE_VALID_FROM; role < ROLE_COUNT; role++)
        if (role != ROLE_VERSION_ID)
            add_role_parameter(arena, layout, rewrite, role);
    add_parameter(arena, rewrite, (StatementParameter){PARAMETER_METADATA, 0, layout->metadata_column});
    Buffer sql = {}, rows = {};

    if (!has_array_parameter(rewrite)) {
        add_unnest_subquery(&rows, layout, rewrite);
        rewrite->sql = build_update(arena, layout, rewrite, &rows);
        return;
    }
    buffer_printf(&rows, "(select * from unnest((select $1::tidemark.row_%d[]))%s) u", layout->state.id,
                  layout->has_key_index ? ESTIMATE_ONE_ROW : "");
    rewrite->sql = build_update(arena, layout, rewrite, &rows);

    buffer_printf(&sql, "drop type if exists tidemark.row_%d; create type tidemark.row_%d as (", layout->state.id,
                  layout->state.id);
    for (size_t i = 0; i < rewrite->parameter_count; i++)
        buffer_printf(&sql, "%sc%zu %s", i ? ", " : "", i, get_parameter_type(&rewrite->parameters[i]));
    buffer_printf(&sql, "); select 'tidemark.row_%d'::regtype::oid", layout->state.id);
    statements->create_row_type = finish_sql(arena, &sql);
}

static void build_verify(Arena *arena, const Layout *layout, RowStatement *verify) {
    add_row_identity_parameters(arena, layout, verify);
    Buffer sql = {};
    buffer_printf(&sql, "select from %s t, ", layout->catalog.quoted_name);
    add_unnest_subquery(&sql, layout, verify);
    add_where_clause(&sql, verify);
    verify->sql = finish_sql(arena, &sql);
}

static void build_remove(Arena *arena, const Layout *layout, Statements *statements) {
    RowStatement *remove = &statements->remove;
    add_row_identity_parameters(arena, layout, remove);
    Buffer sql = {}, rows = {};

    add_unnest_subquery(&rows, layout, remove);
    remove->sql = system_time_build_delete(arena, layout, finish_sql(arena, &rows), build_where_clause(arena, remove));
    if (!layout->catalog.cascade_count)
        return;
    buffer_add_text(&sql, "select min(case");
    for (size_t i = 0; i < layout->catalog.cascade_count; i++)
        buffer_printf(&sql, " when %s then %zu", layout->catalog.cascades[i].condition, i);
    buffer_printf(&sql, " end) from %s t, ", layout->catalog.quoted_name);
    add_unnest_subquery(&sql, layout, remove);
    add_where_clause(&sql, remove);
    statements->find_reference = finish_sql(arena, &sql);

    statements->lock_rows = arena_printf(arena, "%s for update of t", statements->verify.sql);
}

/* The fingerprint has only the columns that locate the row in the history, in a format that is independent of session
 * settings and of type widening. */
static const char *build_fingerprint(Arena *arena, const Layout *layout) {
    Buffer sql = {};
    const FoldOptions *options = &layout->fold_options;
    const TableColumn *columns[] = {layout->roles[ROLE_SURROGATE_KEY], layout->roles[ROLE_VALID_FROM],
                                    layout->roles[ROLE_VALID_TO], layout->roles[ROLE_VERSION]};
    buffer_add_text(&sql, "(select concat_ws(' ', 'row'");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (columns[i])
            buffer_printf(
                &sql, type_is_date_or_timestamp(columns[i]->type) ? ", trim_scale(extract(epoch from t.%s))" : ", t.%s",
                columns[i]->quoted_name);
    if (layout->metadata_column)
        buffer_add_text(&sql, ", md5(t." METADATA_COLUMN ")");
    else if (!options->is_versioned && options->time_column != NO_COLUMN &&
             type_is_date_or_timestamp(options->columns[options->time_column].type))
        buffer_printf(&sql, ", trim_scale(extract(epoch from t.%s))",
                      layout->columns[options->time_column]->quoted_name);
    buffer_printf(&sql, ") from %s t where %s", layout->catalog.quoted_name,
                  layout_join_key_columns(arena, layout, " and ", "t.{column} = {parameter}::{parameter_type}"));
    add_order_by(&sql, layout, " order by", " desc");
    buffer_add_text(&sql, " limit 1)");
    return finish_sql(arena, &sql);
}

bool statements_prepare_writes(Db *db, Arena *arena, const char *dimension_name, const Catalog *catalog,
                               Statements *statements, Error *error) {
    /* The table's name is resolved after the lock is acquired, because another table may have taken that name. */
    const char *lock = catalog->has_xmin
                           ? arena_printf(arena, "lock table only %s in row exclusive mode; ", catalog->quoted_name)
                           : "";
    statements->lock_and_get_signature = arena_printf(
        arena, "%sselect tidemark.get_table_signature(%s::regclass), tidemark.has_lookup_subscribers(%s)", lock,
        db_quote_literal(db, arena, catalog->quoted_name), db_quote_literal(db, arena, dimension_name));
    if (!statements->create_row_type)
        return true;
    SCOPED_RESULT type_oid = db_check_result(db, PQexec(db, statements->create_row_type), error);
    if (type_oid)
        statements->row_type_oid = (Oid)db_get_number(type_oid, 0, 0);
    return type_oid;
}

/* The statistics of a table that is being loaded are stale, so the join method is forced. */
static const char *get_transaction_settings(const Layout *layout) {
    return layout->has_key_index ? "set constraints all immediate; set local work_mem = '32MB'; "
                                   "set local enable_seqscan = off; set local enable_bitmapscan = off; "
                                   "set local enable_hashjoin = off; set local enable_mergejoin = off; "
                                   "set local enable_memoize = off"
                                 : "set constraints all immediate; set local work_mem = '32MB'; "
                                   "set local enable_nestloop = off";
}

Statements statements_build(Arena *arena, const Layout *layout) {
    Statements statements = {.select_last_rows = build_select(arena, layout, ROWS_LAST),
                             .select_all_rows = build_select(arena, layout, ROWS_ALL),
                             .fingerprint = build_fingerprint(arena, layout),
                             .transaction_settings = get_transaction_settings(layout)};
    if (layout->has_key_index && layout->roles[ROLE_VALID_FROM]) {
        statements.select_window_rows = build_select(arena, layout, ROWS_WINDOW);
        statements.select_bounded_window_rows = build_select(arena, layout, ROWS_BOUNDED_WINDOW);
    }
    build_verify(arena, layout, &statements.verify);
    build_insert(arena, layout, &statements.insert);
    build_close(arena, layout, &statements.close);
    build_rewrite(arena, layout, &statements);
    build_remove(arena, layout, &statements);
    return statements;
}
