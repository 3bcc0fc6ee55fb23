#include "scd/store/migration.h"

#include "scd/state/corrections.h"
#include "scd/state/lookups.h"
#include "scd/state/rejects.h"
#include "scd/state/sentinels.h"
#include "scd/state/system_times.h"
#include "scd/store/history_rewrite.h"
#include "scd/table/layout_open.h"
#include "scd/table/views.h"

/* The table of superseded rows may have kept a dropped column of the new name. */
[[nodiscard]] static bool rename_superseded_column(Db *db, Arena *arena, const Catalog *catalog,
                                                   const ColumnRename *rename, Error *error) {
    const TableColumn *column = catalog_find_column(catalog, rename->old_name);
    const char *table = catalog->quoted_name, *new_name = db_quote_identifier(db, arena, rename->new_name);
    return !column || strcmp(column->name, rename->new_name) == 0 ||
           db_run_script(db,
                         arena_printf(arena, "alter table %s drop column if exists %s; alter table %s rename %s to %s",
                                      table, new_name, table, column->quoted_name, new_name),
                         error);
}

[[nodiscard]] static bool rename_in_state(Db *db, Arena *arena, const MigrationPlan *plan, const ColumnRename *rename,
                                          Error *error) {
    int32_t id = plan->state.id;
    return rename_superseded_column(db, arena, &plan->system_time.catalog, rename, error) &&
           erasures_rename_column(db, plan->spec->name, rename->old_name, rename->new_name, error) &&
           lookups_rename_column(db, id, rename->old_name, rename->new_name, error) &&
           (!rename->is_key || corrections_rename_key_column(db, id, rename->old_name, rename->new_name, error));
}

[[nodiscard]] static bool fill_current_column(Db *db, Arena *arena, const Layout *layout, size_t column, Error *error) {
    const char *table = layout->catalog.quoted_name, *name = layout->columns[column]->quoted_name;
    const char *keys = layout_list_key_columns(arena, layout, "{column}");
    const char *newest = arena_printf(arena, "select distinct on (%s) %s, %s as %s from %s order by %s, %s desc", keys,
                                      keys, layout->columns[layout->mapping.columns[column].source_column]->quoted_name,
                                      name, table, keys, layout->roles[spec_get_order_role(layout->spec)]->quoted_name);
    const char *where =
        arena_printf(arena, "where %s and t.%s::text is distinct from u.%s::text",
                     layout_join_key_columns(arena, layout, " and ", "t.{column} = u.{column}"), name, name);
    return db_run_script(db,
                         system_time_build_update(arena, layout, arena_printf(arena, "(%s) u", newest),
                                                  arena_printf(arena, "%s = u.%s", name, name), where),
                         error);
}

[[nodiscard]] static bool fill_current_columns(Db *db, Arena *arena, const MigrationPlan *plan, const Layout *layout,
                                               Error *error) {
    for (size_t i = plan->table.first_new_column; i < layout->mapping.column_count; i++)
        if (layout->mapping.columns[i].behavior == BEHAVIOR_CURRENT &&
            !fill_current_column(db, arena, layout, i, error))
            return false;
    return true;
}

[[nodiscard]] static bool mask_superseded_column(Db *db, Arena *arena, const Layout *layout, const TableColumn *column,
                                                 Error *error) {
    constexpr int ROWS_PER_FETCH = 10000;
    const char *table = layout->system_time.catalog.quoted_name, *name = column->quoted_name;
    const char *declare =
        arena_printf(arena, "declare superseded no scroll cursor for select ctid, %s from %s where %s is not null",
                     name, table, name);
    const char *fetch = arena_printf(arena, "fetch %d from superseded", ROWS_PER_FETCH);
    const char *update = arena_printf(
        arena,
        "update %s t set %s = u.hash from unnest($1::tid[], $2::text[]) u (row_id, hash) where t.ctid = u.row_id",
        table, name);
    Arena hashes = {};
    DbArray arrays[2] = {};
    bool ok = db_run_script(db, declare, error);
    for (int count = ROWS_PER_FETCH; ok && count == ROWS_PER_FETCH; arena_reset(&hashes)) {
        SCOPED_RESULT rows = db_query_binary(db, error, fetch, nullptr, 0);
        count = PQntuples(rows);
        db_array_start(&arrays[0], PQftype(rows, 0));
        db_array_start(&arrays[1], type_get_oid(TYPE_TEXT));
        for (int i = 0; i < count; i++) {
            db_array_add(&arrays[0], db_get_value(rows, i, 0));
            db_array_add(&arrays[1], masker_apply(layout->masker, &hashes, column->type, db_get_value(rows, i, 1)));
        }
        ok = rows && db_clear_result(db_query_arrays(db, error, update, nullptr, 0, arrays, COUNT_OF(arrays)));
    }
    db_arrays_free(arrays, COUNT_OF(arrays));
    arena_free(&hashes);
    return ok && db_run_script(db, "close superseded", error);
}

/* Call it after the table's rows are masked, because that supersedes them. */
[[nodiscard]] static bool mask_copies(Db *db, Arena *arena, const MigrationPlan *plan, const Layout *layout,
                                      Error *error) {
    for (size_t i = 0; layout->system_time.id && i < layout->mapping.column_count; i++)
        if (layout->mapping.columns[i].is_masked && !plan->old_mapping.columns[i].is_masked &&
            !mask_superseded_column(db, arena, layout, layout->columns[i], error))
            return false;
    return rejects_redact_all(db, plan->state.id, error);
}

/* Stores `mapping`, and returns the layout that results. */
[[nodiscard]] static const Layout *switch_mapping(Db *db, const MigrationPlan *plan, const Mapping *mapping,
                                                  Error *error) {
    return mapping_replace(db, plan->state.id, mapping, error) ? layout_read_unchecked(db, plan->spec, error) : nullptr;
}

[[nodiscard]] static bool add_superseded_columns(Db *db, Arena *arena, const MigrationPlan *plan, Error *error) {
    Layout layout = {.spec = plan->spec, .mapping = plan->table.mapping, .catalog = plan->table.catalog};
    return system_time_read(db, arena, plan->spec->name, &layout.system_time, error) &&
           (!layout.system_time.id || system_time_prepare(db, arena, &layout, error));
}

[[nodiscard]] static bool migrate_history(Db *db, Arena *arena, const MigrationPlan *plan, Error *error) {
    const Layout *old_layout =
        add_superseded_columns(db, arena, plan, error) ? switch_mapping(db, plan, &plan->old_mapping, error) : nullptr;
    const Layout *layout = old_layout ? switch_mapping(db, plan, &plan->table.mapping, error) : nullptr;
    bool ok =
        layout && fill_current_columns(db, arena, plan, layout, error) &&
        (!(plan->changes_behaviors || plan->adds_masks) || history_rewrite_all_keys(db, old_layout, layout, error)) &&
        (!plan->adds_masks || mask_copies(db, arena, plan, layout, error)) &&
        mapping_identify_columns(db, plan->state.id, layout->catalog.oid, error) &&
        dimension_state_save_settings(db, &plan->state, error) && sentinels_delete_all(db, plan->state.id, error) &&
        (plan->spec->has_manual_ddl || views_refresh(db, arena, layout, true, error));
    layout_free(old_layout);
    layout_free(layout);
    return ok;
}

bool migration_apply(Db *db, Arena *arena, const MigrationPlan *plan, Error *error) {
    for (size_t i = 0; i < plan->table.statement_count; i++)
        if (!db_run_script(db, plan->table.statements[i], error))
            return false;
    for (size_t i = 0; i < plan->rename_count; i++)
        if (!rename_in_state(db, arena, plan, &plan->renames[i], error))
            return false;
    return (!plan->ends_system_time || system_times_delete(db, plan->spec->name, error)) &&
           (!plan->state.settings || !plan->old_mapping.key_column_count || migrate_history(db, arena, plan, error));
}
