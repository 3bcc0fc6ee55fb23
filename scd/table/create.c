#include "scd/table/create.h"
#include "scd/table/system_time.h"

static Type choose_flag_type(const char *const values[2]) {
    if (strcmp(values[0], "false") == 0 && strcmp(values[1], "true") == 0)
        return (Type){.kind = TYPE_BOOL};
    bool are_digits = true;
    for (size_t i = 0; i < 2; i++)
        are_digits &= strlen(values[i]) == 1 && values[i][0] >= '0' && values[i][0] <= '9';
    return (Type){.kind = are_digits ? TYPE_INT2 : TYPE_TEXT};
}

static Type choose_role_type(const HistorySpec *history, Role role) {
    switch (role) {
    case ROLE_SURROGATE_KEY:
    case ROLE_CHECKSUM:
        return (Type){.kind = TYPE_INT8};
    case ROLE_VERSION:
        return (Type){.kind = TYPE_INT4};
    case ROLE_CURRENT:
        return choose_flag_type(history->current_values);
    case ROLE_DELETED:
        return choose_flag_type(history->deleted_values);
    case ROLE_VERSION_ID:
        return (Type){.kind = TYPE_TEXT};
    case ROLE_LOADED_AT:
        return (Type){.kind = history->date_type == TYPE_DATE ? TYPE_TIMESTAMP : history->date_type};
    default:
        return (Type){.kind = history->date_type};
    }
}

/* True if a log position must be stored, or if neither a date column nor side records would give the time of a key's
 * newest event. */
static bool needs_metadata_column(const TableSpec *spec, const Mapping *mapping) {
    const MappedField *updated_at_field = spec->updated_at ? mapping_find_field(mapping, spec->updated_at) : nullptr;
    bool has_dated_rows = spec->history.names[ROLE_VALID_FROM] && !spec->uses_load_clock && spec->scd_type == 2;
    return spec->is_from_log || !(updated_at_field || has_dated_rows);
}

/* An update is heap-only, and so writes no index, while its page has free space. A type 2 row is updated once and a
 * fact seldom, but any other row at each change of its key. */
static int32_t choose_fillfactor(const TableSpec *spec) {
    bool is_updated_in_place = spec->scd_type != 2 && !spec->lookup_count && spec->write_strategy != WRITES_INSERT_ONLY;
    return spec->history.fillfactor ? spec->history.fillfactor : is_updated_in_place ? 70 : 90;
}

static void add_indexes(Db *db, Arena *arena, const HistorySpec *history, const char *key_columns,
                        const TableColumn *const *roles, Plan *plan) {
    const char *table = plan->catalog.quoted_name;
    const TableColumn *valid_from = roles[ROLE_VALID_FROM], *valid_to = roles[ROLE_VALID_TO],
                      *current = roles[ROLE_CURRENT];
    if (history->has_current_index && current)
        arena_append(arena, plan->statements, plan->statement_count,
                     arena_printf(arena, "create unique index on %s (%s) where %s = %s", table, key_columns,
                                  current->quoted_name, db_quote_literal(db, arena, history->current_values[1])));
    else if (history->has_current_index && valid_to)
        arena_append(
            arena, plan->statements, plan->statement_count,
            history->open_end == INSTANT_NONE
                ? arena_printf(arena, "create unique index on %s (%s) where %s is null", table, key_columns,
                               valid_to->quoted_name)
                : arena_printf(arena, "create unique index on %s (%s, %s)", table, key_columns, valid_to->quoted_name));
    if (!history->has_overlap_constraint || !valid_from || !valid_to)
        return;
    const char *key_equality_sql =
        catalog_join_columns(arena, plan->catalog.columns, plan->mapping.key_column_count, ", ", "{column} with =");
    const char *range_type = valid_from->type.kind == TYPE_DATE        ? "daterange"
                             : valid_from->type.kind == TYPE_TIMESTAMP ? "tsrange"
                                                                       : "tstzrange";
    arena_append(arena, plan->statements, plan->statement_count, "create extension if not exists btree_gist");
    arena_append(arena, plan->statements, plan->statement_count,
                 arena_printf(arena, "alter table %s add exclude using gist (%s, %s(%s, %s, '[%c') with &&) deferrable",
                              table, key_equality_sql, range_type, valid_from->quoted_name, valid_to->quoted_name,
                              history->has_inclusive_ends ? ']' : ')'));
}

void plan_create_table(Db *db, Arena *arena, const TableSpec *spec, const char *schema, Plan *plan) {
    const HistorySpec *history = &spec->history;
    size_t source_column_count = plan->catalog.column_count;
    const TableColumn *roles[ROLE_COUNT] = {};
    for (Role role = 0; role < ROLE_COUNT; role++)
        if (history->names[role])
            roles[role] =
                plan_add_column(db, arena, plan, history->names[role], choose_role_type(history, role), nullptr);

    const char *key_columns =
        catalog_join_columns(arena, plan->catalog.columns, plan->mapping.key_column_count, ", ", "{column}");
    Buffer sql = {};
    buffer_printf(&sql, "create table %s (\n", plan->catalog.quoted_name);
    if (roles[ROLE_SURROGATE_KEY])
        buffer_printf(&sql, "  %s bigint%s primary key,\n", roles[ROLE_SURROGATE_KEY]->quoted_name,
                      history->key_multiplier ? "" : " generated by default as identity");
    for (size_t i = 0; i < source_column_count; i++) {
        const TableColumn *column = plan->catalog.columns[i];
        buffer_printf(&sql, "  %s %s%s,\n", column->quoted_name, column->sql_type,
                      i < plan->mapping.key_column_count ? " not null" : "");
    }
    for (Role role = ROLE_VALID_FROM; role < ROLE_COUNT; role++)
        if (roles[role])
            buffer_printf(&sql, "  %s %s%s,\n", roles[role]->quoted_name, roles[role]->sql_type,
                          role == ROLE_VALID_TO ? "" : " not null");
    if (needs_metadata_column(spec, &plan->mapping))
        buffer_printf(
            &sql, "  %s bytea,\n",
            plan_add_column(db, arena, plan, METADATA_COLUMN, (Type){.kind = TYPE_BYTEA}, nullptr)->quoted_name);

    if (history->has_system_time)
        buffer_add_text(&sql, "  " KNOWN_FROM_COLUMN " " KNOWN_FROM_DEFINITION ",\n");
    const TableColumn *order = roles[spec_get_order_role(spec)];
    bool has_order_column = spec->scd_type == 2 && order;
    /* If a publication includes the table, PostgreSQL rejects updates unless it has a primary key. */
    buffer_printf(&sql, "  %s (%s%s%s)\n) with (fillfactor = %d)", roles[ROLE_SURROGATE_KEY] ? "unique" : "primary key",
                  key_columns, has_order_column ? ", " : "", has_order_column ? order->quoted_name : "",
                  choose_fillfactor(spec));

    Error ignored_error;
    SCOPED_RESULT existing_schema = db_query(db, &ignored_error, "select from pg_namespace where nspname = $1", schema);
    if (!PQntuples(existing_schema))
        arena_append(arena, plan->statements, plan->statement_count,
                     arena_printf(arena, "create schema if not exists %s", db_quote_identifier(db, arena, schema)));
    arena_append(arena, plan->statements, plan->statement_count, arena_strndup(arena, sql.data, sql.size));
    add_indexes(db, arena, history, key_columns, roles, plan);
    plan->creates_table = plan->has_changes = true;
    buffer_free(&sql);
}
