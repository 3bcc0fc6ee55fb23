#include "scd/table/unknown_member.h"

#include "scd/state/migrate.h"
#include "scd/table/boundary.h"
#include "scd/table/plan.h"

/* Returns the text of a history column's value, or nullptr for NULL. */
static const char *format_role_value(Arena *scratch, const Layout *layout, Role role) {
    const HistorySpec *history = &layout->spec->history;
    Type type = layout->roles[role]->type;
    switch (role) {
    case ROLE_SURROGATE_KEY:
    case ROLE_VERSION_ID:
        return UNKNOWN_MEMBER_KEY;
    case ROLE_VALID_FROM:
    case ROLE_CHANGED_AT:
        return layout->fold_options.first_start == INSTANT_NONE
                   ? "1900-01-01 00:00+00"
                   : boundary_format(scratch, type, layout->fold_options.first_start);
    case ROLE_VALID_TO:
        return layout->open_end == INSTANT_NONE ? nullptr : boundary_format(scratch, type, layout->open_end);
    case ROLE_CURRENT:
        return history->current_values[true];
    case ROLE_DELETED:
        return history->deleted_values[false];
    case ROLE_VERSION:
        return arena_printf(scratch, "%d", history->first_version);
    case ROLE_LOADED_AT:
        return "now";
    default:
        return "0";
    }
}

static const char *build_insert(Db *db, Arena *scratch, const Layout *layout) {
    const char *columns = "", *values = "";
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (!layout->roles[role])
            continue;
        const char *text = format_role_value(scratch, layout, role), *separator = *columns ? ", " : "";
        columns = arena_printf(scratch, "%s%s%s", columns, separator, layout->roles[role]->quoted_name);
        values =
            arena_printf(scratch, "%s%s%s", values, separator, text ? db_quote_literal(db, scratch, text) : "null");
    }
    return arena_printf(scratch, "insert into %s (%s) overriding system value values (%s)", layout->catalog.quoted_name,
                        columns, values);
}

[[nodiscard]] static bool check_exists(Db *db, Arena *scratch, const Layout *layout, bool *exists, Error *error) {
    SCOPED_RESULT row =
        db_query(db, error,
                 arena_printf(scratch, "select from %s where %s = " UNKNOWN_MEMBER_KEY, layout->catalog.quoted_name,
                              layout->roles[ROLE_SURROGATE_KEY]->quoted_name));
    *exists = PQntuples(row);
    return row;
}

bool unknown_member_create(Db *db, Arena *scratch, const Layout *layout, Error *error) {
    const char *table = layout->catalog.quoted_name;
    bool exists;
    /* The parent and its children may all try to insert it. */
    if (!check_exists(db, scratch, layout, &exists, error) ||
        (!exists && !(state_lock_schema(db, error) && check_exists(db, scratch, layout, &exists, error))))
        return false;
    if (exists)
        return true;
    const char *allow_null_key =
        arena_printf(scratch, SET_DDL_LOCK_TIMEOUT "; alter table %s %s", table,
                     layout_list_key_columns(scratch, layout, "alter column {column} drop not null"));
    bool may_alter = layout->state.has_created_table && !layout->spec->has_manual_ddl;
    if ((!may_alter || db_run_script(db, allow_null_key, error)) &&
        db_run_script(db, build_insert(db, scratch, layout), error))
        return true;
    if (error->kind != ERROR_TRANSIENT)
        error_set_hint(error,
                       "Insert a row whose \"%s\" is " UNKNOWN_MEMBER_KEY
                       ", with a natural key that the source never uses.",
                       layout->roles[ROLE_SURROGATE_KEY]->name);
    return fail_with_context(error, "cannot insert the unknown member");
}
