#include "consumer/cli/commands/history_periods.h"
#include "scd/table/boundary.h"
#include "scd/table/predicates.h"

/* The query's columns; the values follow. */
enum { START, END, CURRENT, DELETED, SURROGATE, NUMBER, VALUES };

static bool is_value_column(const Layout *layout, const TableColumn *column) {
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++)
        if (layout->columns[i] == column)
            return false;
    for (Role role = 0; role < ROLE_COUNT; role++)
        if (layout->roles[role] == column)
            return false;
    return !layout_is_internal_column(layout, column) && !column->is_planned;
}

static void select_role(Buffer *sql, const TableColumn *column, const char *cast) {
    buffer_printf(sql, "%s%s%s, ", column ? "t." : "", column ? column->quoted_name : "null", cast);
}

static PGresult *read_rows(Db *db, Arena *arena, const Layout *layout, const char *const *key, Instant known_at,
                           const Periods *periods, Error *error) {
    const TableColumn *const *roles = layout->roles;
    Buffer sql = {};
    buffer_add_text(&sql, "select ");
    select_role(&sql, roles[ROLE_VALID_FROM], "");
    buffer_printf(&sql, "%s, %s, %s, ", roles[ROLE_VALID_TO] ? predicate_build_period_end(arena, layout) : "null",
                  roles[ROLE_CURRENT] ? inspect_build_flag_test(db, arena, layout, ROLE_CURRENT, true) : "true",
                  roles[ROLE_DELETED] ? inspect_build_flag_test(db, arena, layout, ROLE_DELETED, true) : "false");
    select_role(&sql, roles[ROLE_SURROGATE_KEY], "::text");
    select_role(&sql, roles[ROLE_VERSION], "::text");
    for (size_t i = 0; i < periods->column_count; i++)
        buffer_printf(&sql, "t.%s::text, ", periods->columns[i]->quoted_name);
    sql.size -= strlen(", ");
    const char *table = layout->catalog.quoted_name;
    if (known_at != INSTANT_NONE) {
        const char *time = arena_printf(arena, "timestamptz '%s'", instant_format(known_at).text);
        table = arena_printf(arena, "(%s)", system_time_build_select(arena, layout, time));
    }
    buffer_printf(&sql, " from %s t where %s order by %s", table,
                  layout_join_key_columns(arena, layout, " and ", "t.{column} = {parameter}"),
                  inspect_build_order(arena, layout));
    PGresult *rows = PQexecParams(db, buffer_get_cstring(&sql), (int)layout->fold_options.key_column_count, nullptr,
                                  key, nullptr, nullptr, 1);
    buffer_free(&sql);
    return db_check_result(db, rows, error);
}

static Instant get_boundary(const Layout *layout, const PGresult *rows, int row, int column) {
    Value value = db_get_value(rows, row, column);
    return value.size < 0 ? INSTANT_NONE : boundary_from_value(layout->roles[ROLE_VALID_FROM]->type, value);
}

static bool get_flag(const PGresult *rows, int row, int column) {
    return *PQgetvalue(rows, row, column);
}

static Instant get_period_end(const Layout *layout, const PGresult *rows, int row) {
    if (layout->roles[ROLE_VALID_TO])
        return get_boundary(layout, rows, row, END);
    if (row + 1 < PQntuples(rows))
        return get_boundary(layout, rows, row + 1, START);
    return get_flag(rows, row, CURRENT) ? INSTANT_INFINITY : INSTANT_NONE;
}

bool periods_read(Db *db, Arena *arena, const Layout *layout, const char *const *key, Instant known_at,
                  Periods *periods, Error *error) {

    *periods = (Periods){};
    for (size_t i = 0; i < layout->catalog.column_count; i++)
        if (is_value_column(layout, layout->catalog.columns[i]))
            arena_append(arena, periods->columns, periods->column_count, layout->catalog.columns[i]);
    SCOPED_RESULT rows = read_rows(db, arena, layout, key, known_at, periods, error);
    const char **before = nullptr;
    for (int row = 0; row < PQntuples(rows); row++) {
        Period period = {.is_deleted = get_flag(rows, row, DELETED),
                         .start = get_boundary(layout, rows, row, START),
                         .end = get_period_end(layout, rows, row),
                         .surrogate_key = db_get_text(arena, rows, row, SURROGATE),
                         .version_number = db_get_text(arena, rows, row, NUMBER)};
        if (!period.is_deleted) {
            period.previous_values = before;
            before = period.values = arena_array(arena, const char *, periods->column_count);
            for (size_t i = 0; i < periods->column_count; i++)
                period.values[i] = db_get_text(arena, rows, row, VALUES + (int)i);
        }
        arena_append(arena, periods->items, periods->count, period);
        Instant next = row + 1 < PQntuples(rows) ? get_boundary(layout, rows, row + 1, START) : INSTANT_INFINITY;
        if (period.end < next)
            arena_append(arena, periods->items, periods->count,
                         (Period){.is_deleted = true, .start = period.end, .end = next});
    }
    return rows;
}

bool period_has_changed(const Period *period, size_t column) {
    if (!period->previous_values)
        return false;
    const char *now = period->values[column], *then = period->previous_values[column];
    return now && then ? strcmp(now, then) != 0 : now != then;
}
