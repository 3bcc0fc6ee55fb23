#include "scd/table/views.h"

#include "base/core/log.h"
#include "scd/table/plan.h"
#include "scd/table/predicates.h"

static const char SQL_CATALOG_VIEW[] = {
#embed "sql/catalog_view.sql" suffix(, 0)
};

#define OWNERSHIP_COMMENT "Made by tidemark"

typedef struct {
    const char *body;   /* the function's body; NULL if the layout does not support the object */
    const char *create; /* creates the function, and its view if it has one */
} GeneratedView;

static const char *build_qualified_name(Db *db, Arena *scratch, const Layout *layout, const char *suffix) {
    return arena_printf(scratch, "%s.%s", db_quote_identifier(db, scratch, layout->state.schema),
                        db_quote_identifier(db, scratch, arena_printf(scratch, "%s_%s", layout->spec->table, suffix)));
}

static GeneratedView build_current_view(Db *db, Arena *scratch, const Layout *layout) {
    Buffer declarations = {}, body = {};
    for (size_t i = 0; i < layout->catalog.column_count; i++) {
        const TableColumn *column = layout->catalog.columns[i];
        if (layout_is_internal_column(layout, column))
            continue;
        buffer_printf(&declarations, "%s%s %s", declarations.size ? ", " : "", column->quoted_name, column->sql_type);
        buffer_printf(&body, "%s t.%s::%s", body.size ? "," : "select", column->quoted_name, column->sql_type);
    }
    buffer_printf(&body, " from %s t where %s", layout->catalog.quoted_name, predicate_build_live(db, scratch, layout));
    const char *name = build_qualified_name(db, scratch, layout, "current");
    GeneratedView view = {.body = arena_strndup(scratch, body.data, body.size)};
    view.create = arena_printf(
        scratch,
        "create function %s() returns table (%s) language sql stable parallel safe as %s;"
        "create view %s as select * from %s(); comment on function %s() is '" OWNERSHIP_COMMENT "';",
        name, buffer_get_cstring(&declarations), db_quote_literal(db, scratch, view.body), name, name, name);
    buffer_free(&declarations);
    buffer_free(&body);
    return view;
}

static GeneratedView build_as_of_function(Db *db, Arena *scratch, const Layout *layout) {
    const TableColumn *valid_from = layout->roles[ROLE_VALID_FROM], *valid_to = layout->roles[ROLE_VALID_TO];
    const TableColumn *id = layout->roles[layout->roles[ROLE_SURROGATE_KEY] ? ROLE_SURROGATE_KEY : ROLE_VERSION_ID];
    if (!layout->fold_options.is_versioned || !valid_from || !id)
        return (GeneratedView){};
    size_t key_column_count = layout->fold_options.key_column_count;
    const char *types = layout_join_key_columns(scratch, layout, "", "{parameter_type}, ");
    const char *from_where_sql = arena_printf(scratch, "from %s t where", layout->catalog.quoted_name);
    for (size_t i = 0; i < key_column_count; i++) {
        const TableColumn *key = layout->columns[i];

        /* The cast makes the body change with the type, so that the function is replaced. */
        const char *cast = type_is_integer(key->type) ? "" : arena_printf(scratch, "::%s", key->sql_type);
        from_where_sql =
            arena_printf(scratch, "%s%s t.%s = $%zu%s", from_where_sql, i ? " and" : "", key->quoted_name, i + 1, cast);
    }
    const char *zone = db_quote_zone(db, scratch, layout->fold_options.zone);
    const char *as_of_sql =
        valid_from->type.kind == TYPE_TIMESTAMPTZ
            ? arena_printf(scratch, "$%zu", key_column_count + 1)
            : arena_printf(scratch, "($%zu at time zone %s)::%s", key_column_count + 1, zone, valid_from->sql_type);
    const char *is_valid_sql = "true";
    if (valid_to && layout->spec->history.has_inclusive_ends && valid_from->type.kind != TYPE_DATE)
        is_valid_sql =
            arena_printf(scratch, "(t.%s is null or t.%s > %s - interval '%lld microseconds')", valid_to->quoted_name,
                         valid_to->quoted_name, as_of_sql, (long long)layout->fold_options.precision_us);
    else if (valid_to)
        is_valid_sql =
            arena_printf(scratch, "(t.%s is null or t.%s >%s %s)", valid_to->quoted_name, valid_to->quoted_name,
                         layout->spec->history.has_inclusive_ends ? "=" : "", as_of_sql);
    const char *body = arena_printf(
        scratch,
        "select coalesce((select case when %s then t.%s end %s and t.%s <= %s order by t.%s desc limit 1), "
        "case when $%zu then (select case when t.%s > %s then t.%s end %s order by t.%s limit 1) end)::%s",
        predicate_exclude_deleted(db, scratch, layout, is_valid_sql), id->quoted_name, from_where_sql,
        valid_from->quoted_name, as_of_sql, valid_from->quoted_name, key_column_count + 2, valid_from->quoted_name,
        as_of_sql, id->quoted_name, from_where_sql, valid_from->quoted_name, id->sql_type);
    const char *name = build_qualified_name(db, scratch, layout, "as_of");
    return (GeneratedView){
        body, arena_printf(scratch,
                           "create function %s(%sas_of timestamptz, or_first boolean default false) returns %s "
                           "language sql stable parallel safe as %s; comment on function %s(%stimestamptz, boolean) is "
                           "'" OWNERSHIP_COMMENT "';",
                           name, types, id->sql_type, db_quote_literal(db, scratch, body), name, types)};
}

static GeneratedView build_known_at_function(Db *db, Arena *scratch, const Layout *layout) {
    if (!layout->system_time.id)
        return (GeneratedView){};
    const char *name = build_qualified_name(db, scratch, layout, "known_at");
    const char *body = system_time_build_select(scratch, layout, "$1");
    const char *declarations =
        catalog_join_columns(scratch, layout->catalog.columns, layout->catalog.column_count, ", ", "{column} {type}");
    return (GeneratedView){
        body, arena_printf(scratch,
                           "create function %s(timestamptz) returns table (%s) language sql stable parallel "
                           "safe as %s; comment on function %s(timestamptz) is '" OWNERSHIP_COMMENT "';",
                           name, declarations, db_quote_literal(db, scratch, body), name)};
}

/* Creates, replaces or drops the object, so that it matches `expected`. */
[[nodiscard]] static bool replace_view(Db *db, Arena *scratch, const char *schema, const char *table,
                                       const char *suffix, GeneratedView expected, Error *error) {
    enum { BODY, DROP, GRANTS };
    const char *name = arena_printf(scratch, "%s_%s", table, suffix);
    if (expected.body && strlen(name) > MAX_IDENTIFIER_BYTES)
        return fail(error, ERROR_FATAL, "its name would have more than %d bytes", MAX_IDENTIFIER_BYTES);
    SCOPED_RESULT stored = db_query(db, error, SQL_CATALOG_VIEW, schema, name, OWNERSHIP_COMMENT);
    bool exists = PQntuples(stored);
    if (!stored || (exists ? expected.body && strcmp(PQgetvalue(stored, 0, BODY), expected.body) == 0 : !expected.body))
        return stored;
    return db_run_script(db,
                         arena_printf(scratch, "%s%s%s", exists ? PQgetvalue(stored, 0, DROP) : "",
                                      expected.body ? expected.create : "",
                                      exists && expected.body ? PQgetvalue(stored, 0, GRANTS) : ""),
                         error);
}

bool views_drop(Db *db, Arena *scratch, const char *schema, const char *table, Error *error) {
    return replace_view(db, scratch, schema, table, "current", (GeneratedView){}, error) &&
           replace_view(db, scratch, schema, table, "as_of", (GeneratedView){}, error) &&
           replace_view(db, scratch, schema, table, "known_at", (GeneratedView){}, error);
}

[[nodiscard]] static bool refresh_view(Db *db, Arena *scratch, const Layout *layout, const char *suffix,
                                       GeneratedView expected, bool should_warn, Error *error) {
    Error cause;
    if (!db_run_script(db, "savepoint generated_view; " SET_DDL_LOCK_TIMEOUT, error))
        return false;
    if (replace_view(db, scratch, layout->state.schema, layout->spec->table, suffix, expected, &cause))
        return db_run_script(db, "set local lock_timeout to default", error);
    error_add_context(&cause, "cannot create or replace %s", build_qualified_name(db, scratch, layout, suffix));
    error_set_hint(&cause, "Loading continues. The next start tries again.");
    if (should_warn)
        log_error(LOG_LEVEL_WARNING, layout->spec->name, &cause);
    return db_run_script(db, "rollback to generated_view", error);
}

bool views_refresh(Db *db, Arena *scratch, const Layout *layout, bool should_warn, Error *error) {
    return refresh_view(db, scratch, layout, "current", build_current_view(db, scratch, layout), should_warn, error) &&
           refresh_view(db, scratch, layout, "as_of", build_as_of_function(db, scratch, layout), should_warn, error) &&
           refresh_view(db, scratch, layout, "known_at", build_known_at_function(db, scratch, layout), true, error);
}
