#include "scd/table/system_time.h"

#include "scd/state/system_times.h"
#include "scd/table/layout.h"

[[nodiscard]] static bool read_catalog(Db *db, Arena *arena, SystemTime *system_time, Error *error) {
    return catalog_read(db, arena, "tidemark", system_times_get_table_name(system_time->id).text, &system_time->catalog,
                        error);
}

bool system_time_read(Db *db, Arena *arena, const char *dimension_name, SystemTime *system_time, Error *error) {
    return system_times_read_id(db, dimension_name, &system_time->id, error) &&
           (!system_time->id || read_catalog(db, arena, system_time, error));
}

bool system_time_check_enabled(const Layout *layout, Error *error) {
    if (!layout->system_time.id || layout->spec->history.has_system_time)
        return true;
    error_set(error, ERROR_FATAL, "the history was stored with `history.system_time: true`, but now it is false");
    return fail_with_hint(error, "Restore the setting, or run `tidemark migrate` to delete the superseded rows.");
}

/* Two columns may differ only in case, so the name must match exactly. */
static const TableColumn *find_superseded_column(const Layout *layout, const TableColumn *column) {
    const TableColumn *copy = catalog_find_column(&layout->system_time.catalog, column->name);
    return copy && strcmp(copy->name, column->name) == 0 ? copy : nullptr;
}

[[nodiscard]] static bool create_superseded_table(Db *db, Arena *arena, Layout *layout, Error *error) {
    const Catalog *catalog = &layout->catalog;
    SCOPED_RESULT row = db_query(db, error, arena_printf(arena, "select from %s limit 1", catalog->quoted_name));
    if (!row || !system_times_register(db, layout->spec->name, !PQntuples(row), &layout->system_time.id, error))
        return false;
    const char *table = arena_printf(arena, "tidemark.%s", system_times_get_table_name(layout->system_time.id).text);
    /* If a publication includes the table, PostgreSQL rejects deletes unless it has a replica identity. */
    const char *sql = arena_printf(
        arena, "create table %s (%s, " KNOWN_TO_COLUMN " timestamptz not null); alter table %s replica identity full",
        table, catalog_join_columns(arena, catalog->columns, catalog->column_count, ", ", "{column} {type}"), table);
    return db_run_script(db, sql, error) && read_catalog(db, arena, &layout->system_time, error);
}

static void add_column_change(Db *db, Arena *arena, const Layout *layout, const TableColumn *column, Buffer *sql) {
    const TableColumn *copy = find_superseded_column(layout, column);
    const char *table = layout->system_time.catalog.quoted_name, *name = column->quoted_name;
    if (!copy) {
        buffer_printf(sql, "alter table %s add %s %s;", table, name, column->sql_type);
        return;
    }
    if (copy->type_oid == column->type_oid)
        return;
    buffer_printf(sql, "alter table %s alter %s type %s using %s", table, name, column->sql_type, name);
    if (column->type.kind == TYPE_TIMESTAMPTZ && type_is_date_or_timestamp(copy->type))
        buffer_printf(sql, "::timestamp at time zone %s;", db_quote_zone(db, arena, layout->spec->parse_options.zone));
    else
        buffer_printf(sql, "%s::%s;", copy->type.kind == TYPE_TEXT ? "::text" : "", column->sql_type);
}

/* The index serves `erase` and `history --known-at`. */
static void add_key_index(Arena *arena, const Layout *layout, Buffer *sql) {
    size_t count = layout->mapping.key_column_count;
    const TableColumn **columns = arena_array(arena, const TableColumn *, count);
    for (size_t i = 0; i < count; i++)
        if (!(columns[i] = catalog_find_column(&layout->catalog, layout->mapping.columns[i].name)))
            return; /* layout_build reports it */
    if (!catalog_has_index(&layout->system_time.catalog, columns, count))
        buffer_printf(sql, "create index on %s (%s);", layout->system_time.catalog.quoted_name,
                      catalog_join_columns(arena, columns, count, ", ", "{column}"));
}

bool system_time_prepare(Db *db, Arena *arena, Layout *layout, Error *error) {
    if (!layout->spec->history.has_system_time)
        return true;
    if (!layout->system_time.id && !create_superseded_table(db, arena, layout, error))
        return false;
    Buffer sql = {};
    for (size_t i = 0; i < layout->catalog.column_count; i++)
        add_column_change(db, arena, layout, layout->catalog.columns[i], &sql);
    add_key_index(arena, layout, &sql);
    bool ok = !sql.size || (db_run_script(db, buffer_get_cstring(&sql), error) &&
                            read_catalog(db, arena, &layout->system_time, error));
    buffer_free(&sql);
    if (ok || error->kind == ERROR_TRANSIENT)
        return ok;
    error_set_hint(error, "Alter its columns as you altered those of %s.", layout->catalog.quoted_name);
    return fail_with_context(error, "cannot convert the superseded rows in %s",
                             layout->system_time.catalog.quoted_name);
}

const char *system_time_build_insert(Arena *arena, const Layout *layout, const char *from_where_sql) {
    const TableColumn **columns = nullptr;
    size_t count = 0;
    for (size_t i = 0; i < layout->catalog.column_count; i++)
        if (find_superseded_column(layout, layout->catalog.columns[i]))
            arena_append(arena, columns, count, layout->catalog.columns[i]);
    /* A row that this transaction wrote was never visible. */
    return arena_printf(
        arena, "insert into %s (%s, " KNOWN_TO_COLUMN ") select %s, now() %s and t." KNOWN_FROM_COLUMN " < now()",
        layout->system_time.catalog.quoted_name, catalog_join_columns(arena, columns, count, ", ", "{column}"),
        catalog_join_columns(arena, columns, count, ", ", "t.{column}"), from_where_sql);
}

/* `head` ends in FROM or USING. */
static const char *build_write(Arena *arena, const Layout *layout, const char *head, const char *rows_sql,
                               const char *where_sql) {
    if (!layout->system_time.id)
        return arena_printf(arena, "%s %s %s", head, rows_sql, where_sql);
    const char *old_rows_sql = arena_printf(arena, "from %s t, u %s", layout->catalog.quoted_name, where_sql);
    return arena_printf(arena, "with u as (select * from %s), superseded as (%s) %s u %s", rows_sql,
                        system_time_build_insert(arena, layout, old_rows_sql), head, where_sql);
}

const char *system_time_build_update(Arena *arena, const Layout *layout, const char *rows_sql, const char *assignments,
                                     const char *where_sql) {
    /* A lookup's parent may have written the row in a transaction that began later. */
    const char *known_from =
        layout->system_time.id ? ", " KNOWN_FROM_COLUMN " = greatest(t." KNOWN_FROM_COLUMN ", now())" : "";
    const char *head =
        arena_printf(arena, "update %s t set %s%s from", layout->catalog.quoted_name, assignments, known_from);
    return build_write(arena, layout, head, rows_sql, where_sql);
}

const char *system_time_build_delete(Arena *arena, const Layout *layout, const char *rows_sql, const char *where_sql) {
    return build_write(arena, layout, arena_printf(arena, "delete from %s t using", layout->catalog.quoted_name),
                       rows_sql, where_sql);
}

const char *system_time_build_select(Arena *arena, const Layout *layout, const char *time_sql) {
    const char *current_columns = "", *superseded_columns = "";
    for (size_t i = 0; i < layout->catalog.column_count; i++) {
        const TableColumn *column = layout->catalog.columns[i];
        if (column->is_planned)
            continue;
        const char *separator = *current_columns ? ", " : "";
        const char *value = arena_printf(arena, "t.%s", column->quoted_name);
        current_columns = arena_printf(arena, "%s%s%s::%s", current_columns, separator, value, column->sql_type);
        superseded_columns = arena_printf(arena, "%s%s%s::%s", superseded_columns, separator,
                                          find_superseded_column(layout, column) ? value : "null", column->sql_type);
    }
    const char *is_known = arena_printf(arena, "tidemark.check_known_at(%d, %s) and t." KNOWN_FROM_COLUMN " <= %s",
                                        layout->system_time.id, time_sql, time_sql);
    return arena_printf(
        arena, "select %s from %s t where %s union all select %s from %s t where %s and t." KNOWN_TO_COLUMN " > %s",
        current_columns, layout->catalog.quoted_name, is_known, superseded_columns,
        layout->system_time.catalog.quoted_name, is_known, time_sql);
}
