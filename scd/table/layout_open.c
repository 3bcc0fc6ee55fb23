#include "scd/table/layout_open.h"

#include <stdlib.h>

#include "base/core/log.h"
#include "scd/state/lease.h"
#include "scd/state/lookups.h"
#include "scd/state/migrate.h"
#include "scd/state/sentinels.h"
#include "scd/state/truncations.h"
#include "scd/table/adoption.h"
#include "scd/table/column_settings.h"
#include "scd/table/inherited_keys.h"
#include "scd/table/layout_build.h"
#include "scd/table/mask_checks.h"
#include "scd/table/stored_settings.h"
#include "scd/table/unknown_member.h"
#include "scd/table/views.h"

/* Format 1, which only a dry run or an inspection can encounter, has no row schemas and other truncation columns, so
 * both are skipped. */
[[nodiscard]] static bool read_stored_state(Db *db, Arena *arena, Layout *layout, Error *error) {
    DimensionState *state = &layout->state;
    if (!dimension_state_read(db, arena, layout->spec, state, error) ||
        !mapping_read(db, arena, state->id, &layout->mapping, error))
        return false;
    layout->side_table = arena_printf(arena, "tidemark.side_%d", state->id);
    if (state->format_version < STATE_FORMAT_VERSION)
        return true;
    return system_time_read(db, arena, layout->spec->name, &layout->system_time, error) &&
           (!state->id || (truncations_read(db, arena, state->id, &layout->fold_options, error) &&
                           row_schemas_read(db, arena, state->id, &layout->row_schemas, error)));
}

/* With `is_owner`, reads the signature before the columns, so that the next batch detects a concurrent change. */
[[nodiscard]] static bool read_table(Db *db, Arena *arena, Layout *layout, bool is_owner, Error *error) {
    SCOPED_RESULT signature =
        !is_owner ? nullptr
                  : db_query(db, error,
                             "select tidemark.get_table_signature(to_regclass(format('%I.%I', $1::text, $2::text)))",
                             layout->state.schema, layout->spec->table);
    if (is_owner && !signature)
        return false;
    if (!catalog_read(db, arena, layout->state.schema, layout->spec->table, &layout->catalog, error))
        return false;
    layout->catalog.signature = signature ? db_get_text(arena, signature, 0, 0) : nullptr;
    return true;
}

[[nodiscard]] static bool read_and_plan(Db *db, Arena *arena, Layout *layout, bool is_owner, SourceSchemas schemas,
                                        Plan *plan, Error *error) {
    const TableSpec *spec = layout->spec;
    if (!read_stored_state(db, arena, layout, error) || !read_table(db, arena, layout, is_owner, error))
        return false;
    if (layout->mapping.key_column_count && !layout->catalog.exists)
        return catalog_report_dropped_table(&layout->catalog, error);
    if ((layout->mapping.key_column_count && !settings_check_columns(layout, error)) ||
        !system_time_check_enabled(layout, error))
        return false;
    if (layout->state.format_version == STATE_FORMAT_VERSION &&
        !erasures_read(db, arena, spec->name, &layout->erasures, error))
        return false;

    /* The types and record names of a backfill do not apply to the stream that follows it. */
    bool follows_backfill = spec->is_from_topic && !layout->state.has_streamed;
    for (size_t i = 0; follows_backfill && i < layout->mapping.field_count; i++)
        layout->mapping.fields[i].has_first_type = false;
    for (size_t i = 0; follows_backfill && i < layout->row_schemas.count; i++)
        layout->row_schemas.schemas[i].record_name = nullptr;
    if (!plan_make(db, arena, spec, &layout->state, &layout->mapping, &layout->row_schemas, &layout->catalog, schemas,
                   plan, error))
        return false;

    layout->mapping = plan->mapping;
    layout->row_schemas = plan->row_schemas;
    layout->catalog = plan->catalog;
    layout->state.has_created_table |= plan->creates_table;
    layout->state.has_seen_rows |= schemas.row != nullptr;
    return true;
}

static bool fail_with_ddl_hint(const Plan *plan, Error *error) {
    Buffer sql = {};
    for (size_t i = 0; i < plan->statement_count; i++)
        buffer_printf(&sql, " %s;", plan->statements[i]);
    for (size_t i = 0; i < sql.size; i++)
        sql.data[i] = sql.data[i] == '\n' ? ' ' : sql.data[i];
    /* The hint must never contain a truncated statement. */
    if (sql.size < sizeof error->hint * 3 / 4)
        error_set_hint(error, "Run this, then start again:%s", buffer_get_cstring(&sql));
    else
        error_set_hint(error, "Run the SQL that `tidemark run --dry-run` prints, then start again.");
    buffer_free(&sql);
    return false;
}

[[nodiscard]] static bool run_ddl(Db *db, Arena *arena, Layout *layout, const Plan *plan, Error *error) {
    if (!plan->statement_count)
        return true;
    if (layout->spec->has_manual_ddl) {
        error_set(error, ERROR_FATAL, "the table must be %s for the source's fields, and `ddl` is manual",
                  plan->creates_table ? "created" : "altered");
        return fail_with_ddl_hint(plan, error);
    }
    /* Two dimensions that create the same schema or extension concurrently would conflict. */
    if (plan->creates_table && !state_lock_schema(db, error))
        return false;
    if (!db_run_script(db, SET_DDL_LOCK_TIMEOUT, error))
        return false;
    for (size_t i = 0; i < plan->statement_count; i++) {
        if (!db_run_script(db, plan->statements[i], error)) {
            error_add_context(error, "cannot %s the table", plan->creates_table ? "create" : "alter");
            if (error->kind == ERROR_TRANSIENT)
                return false;
            error->kind = ERROR_FATAL;
            return fail_with_ddl_hint(plan, error);
        }
    }
    return read_table(db, arena, layout, true, error);
}

[[nodiscard]] static bool check_inherited_keys(Db *db, Arena *arena, const Layout *layout, Error *error) {
    return layout->state.cutover == INSTANT_NONE || (inherited_check_open_rows(db, arena, layout, error) &&
                                                     inherited_check_key_multiplier(db, arena, layout, error));
}

[[nodiscard]] static bool find_cutover(Db *db, Arena *arena, Layout *layout, Error *error) {
    bool ok = adoption_find_cutover(db, arena, layout, &layout->state.cutover, error);
    layout->fold_options.cutover = layout->state.cutover;
    return ok;
}

/* Recreates the side table and sets the cutover. All existing rows become inherited rows, without side records. */
[[nodiscard]] static bool initialize_cutover(Db *db, Arena *arena, Layout *layout, Error *error) {
    const char *sql =
        arena_printf(arena,
                     "drop table if exists %s; create table %s (key bytea not null, event_time bigint not null, "
                     "payload bytea not null, primary key (key, event_time)) with (fillfactor = 90)",
                     layout->side_table, layout->side_table);
    return db_run_script(db, sql, error) && find_cutover(db, arena, layout, error) &&
           check_inherited_keys(db, arena, layout, error);
}

[[nodiscard]] static bool save_layout(Db *db, Arena *arena, Layout *layout, Error *error) {
    DimensionState *state = &layout->state;
    size_t schema_count = layout->row_schemas.count;
    size_t first_changed_schema =
        state->has_streamed == layout->spec->is_from_topic && schema_count ? schema_count - 1 : 0;
    state->has_streamed |= layout->spec->is_from_topic;
    state->settings = settings_to_json(arena, layout);
    return mapping_save(db, state->id, &layout->mapping, error) &&
           row_schemas_save(db, state->id, &layout->row_schemas, first_changed_schema, error) &&
           dimension_state_save_settings(db, state, error);
}

[[nodiscard]] static bool build_and_check(Db *db, Arena *arena, Layout *layout, const Plan *plan, Error *error) {
    return layout_build(arena, layout, error) &&
           mask_check_stored_values(db, arena, layout, plan->first_new_column, error);
}

[[nodiscard]] static bool update_layout(Db *db, Arena *arena, Layout *layout, SourceSchemas schemas, Plan *plan,
                                        Error *error) {
    if (!read_and_plan(db, arena, layout, true, schemas, plan, error))
        return false;
    if (!layout->mapping.key_column_count)
        return true;
    bool is_first_load = !layout->state.settings, is_new_source, is_upgraded;
    if (!run_ddl(db, arena, layout, plan, error) || !system_time_prepare(db, arena, layout, error) ||
        !build_and_check(db, arena, layout, plan, error) ||
        !settings_check(arena, layout, &is_new_source, &is_upgraded, error) ||
        (is_upgraded && !inherited_check_key_multiplier(db, arena, layout, error)))
        return false;
    if ((is_first_load || is_new_source) && !initialize_cutover(db, arena, layout, error))
        return false;
    if ((plan->has_changes || is_new_source || is_upgraded) && !save_layout(db, arena, layout, error))
        return false;
    if (!mapping_identify_columns(db, layout->state.id, layout->catalog.oid, error))
        return false;
    /* A new source or an altered table can change the columns of the sentinel fingerprint. */
    if ((is_new_source || plan->statement_count) && !sentinels_delete_all(db, layout->state.id, error))
        return false;
    if (!layout->spec->has_manual_ddl &&
        !views_refresh(db, arena, layout, is_first_load || plan->statement_count, error))
        return false;
    return statements_prepare_writes(db, arena, layout->spec->name, &layout->catalog, &layout->statements, error) &&
           sequence_prepare(db, arena, layout, is_first_load, &layout->sequence, error) &&
           (!layout->spec->has_unknown_member || unknown_member_create(db, arena, layout, error));
}

static void log_plan(const Layout *layout, const Plan *plan) {
    const char *name = layout->spec->name;
    for (size_t i = 0; i < plan->statement_count && !plan->creates_table; i++)
        log_line(LOG_LEVEL_INFO, name, "%s", plan->statements[i]);
    if (plan->creates_table)
        log_line(LOG_LEVEL_INFO, name, "created the table %s", layout->catalog.quoted_name);
    for (size_t i = 0; i < plan->unmapped_field_count; i++) {
        Error advice;
        error_set(&advice, ERROR_NONE, "the table has no writable column \"%s\", so that field is not loaded",
                  plan->unmapped_fields[i]);
        error_set_hint(&advice, "To store it, list it under `columns`, with `name:` if its column has another name.");
        log_error(LOG_LEVEL_WARNING, name, &advice);
    }
}

[[nodiscard]] static bool build_read_only_layout(Db *db, Arena *arena, Layout *layout, SourceSchemas schemas,
                                                 Plan *plan, Error *error) {
    bool is_new_source, is_upgraded;
    if (!read_and_plan(db, arena, layout, false, schemas, plan, error))
        return false;
    if (!layout->mapping.key_column_count)
        return true;
    if (!build_and_check(db, arena, layout, plan, error) ||
        !settings_check(arena, layout, &is_new_source, &is_upgraded, error))
        return false;
    if (layout->state.settings && !is_new_source)
        return true;
    layout->side_table = nullptr;
    return !layout->catalog.exists || find_cutover(db, arena, layout, error);
}

/* Builds a layout that has only the key columns which the config names. */
[[nodiscard]] static bool map_configured_key(Arena *arena, Layout *layout, Error *error) {
    const TableSpec *spec = layout->spec;
    if (!spec->key_field_count) {
        error_set(error, ERROR_CONFIG, "the key is not known before the first run");
        return fail_with_hint(error, "Name it in the config, as in `key: [id]`.");
    }
    MappedColumn *columns = arena_array(arena, MappedColumn, spec->key_field_count);
    for (size_t i = 0; i < spec->key_field_count; i++) {
        const ColumnSpec *column_spec = spec_find_column(spec, spec->key_fields[i]);
        columns[i] = (MappedColumn){column_spec && column_spec->name ? column_spec->name : spec->key_fields[i],
                                    BEHAVIOR_KEY, i, i, column_spec && column_spec->is_masked};
        if (!catalog_find_column(&layout->catalog, columns[i].name)) {
            error_set(error, ERROR_CONFIG, "the table has no key column \"%s\"", columns[i].name);
            return fail_with_hint(error, "Check `key`, or give the column's name under `columns`.");
        }
    }
    layout->mapping =
        (Mapping){.columns = columns, .column_count = spec->key_field_count, .key_column_count = spec->key_field_count};
    return layout_build(arena, layout, error);
}

/* Owns everything that the layout points to, except its spec. */
typedef struct {
    Layout layout;
    Arena arena;
    const Layout **parents; /* for each LookupSpec; nullptr until they are read */
} LayoutAllocation;
static_assert(offsetof(LayoutAllocation, layout) == 0, "layout_free casts one to the other");

static LayoutAllocation *allocate_layout(const TableSpec *spec) {
    LayoutAllocation *allocation = must_calloc(1, sizeof *allocation);
    allocation->layout.spec = spec;
    allocation->layout.masker = spec->mask_secret ? masker_new(spec->mask_secret) : nullptr;
    return allocation;
}

void layout_free(const Layout *layout) {
    LayoutAllocation *allocation = (LayoutAllocation *)layout;
    if (!allocation)
        return;
    for (size_t i = 0; allocation->parents && i < layout->spec->lookup_count; i++)
        layout_free(allocation->parents[i]);
    masker_free(layout->masker);
    arena_free(&allocation->arena);
    free(allocation);
}

/* Returns `layout` if `ok`; otherwise frees it. */
static const Layout *finish_layout(const Layout *layout, bool ok) {
    if (!ok)
        layout_free(layout);
    return ok ? layout : nullptr;
}

/* Sets `parent` to nullptr if its table does not exist, or its key is not known yet. */
[[nodiscard]] static bool read_parent(Db *db, const TableSpec *spec, const Layout **parent, Error *error) {
    LayoutAllocation *allocation = allocate_layout(spec);
    Layout *layout = &allocation->layout;
    Arena *arena = &allocation->arena;
    /* The table is read first: tidemark creates it in the transaction that stores its mapping. */
    bool ok = dimension_state_read(db, arena, spec, &layout->state, error) &&
              read_table(db, arena, layout, false, error) && read_stored_state(db, arena, layout, error);
    bool exists = ok && layout->catalog.exists && (layout->mapping.key_column_count || spec->key_field_count);
    /* Only the key is needed, and the parent may be adding other columns. */
    layout->mapping.column_count = layout->mapping.key_column_count;
    layout->mapping.field_count = 0;
    if (exists)
        ok = layout->mapping.key_column_count ? layout_build(arena, layout, error)
                                              : map_configured_key(arena, layout, error);
    *parent = finish_layout(layout, ok && exists);
    return ok || fail_with_context(error, "the lookup's parent %s", spec->name);
}

[[nodiscard]] static bool open_lookups(Db *db, LayoutAllocation *allocation, Error *error) {
    Layout *layout = &allocation->layout;
    const TableSpec *spec = layout->spec;
    if (!layout_has_table(layout))
        return true;
    allocation->parents = arena_array(&allocation->arena, const Layout *, spec->lookup_count);
    for (size_t i = 0; i < spec->lookup_count; i++)
        if (!read_parent(db, spec->lookups[i].parent, &allocation->parents[i], error))
            return false;
    return lookups_bind(db, &allocation->arena, layout, allocation->parents, error);
}

/* Also inserts a parent's unknown member, because a foreign key needs it even if the parent is not running. */
[[nodiscard]] static bool subscribe_lookups(Db *db, Arena *scratch, const Layout *layout, Error *error) {
    for (const Lookup *lookup = layout->lookups; lookup < layout->lookups + layout->lookup_count; lookup++) {
        const TableSpec *parent = lookup->spec->parent;
        if (lookup->parent && parent->has_unknown_member && !unknown_member_create(db, scratch, lookup->parent, error))
            return fail_with_context(error, "the lookup's parent %s", parent->name);
        const char **key_columns = arena_array(scratch, const char *, lookup->spec->key_field_count);
        for (size_t i = 0; i < lookup->spec->key_field_count; i++)
            key_columns[i] = layout->columns[lookup->key_columns[i]]->name;
        if (!lookups_subscribe(db, layout->state.id, layout->columns[lookup->column]->name, parent->name, key_columns,
                               lookup->spec->key_field_count, layout->catalog.quoted_name,
                               parent->has_unknown_member ? UNKNOWN_MEMBER_KEY : nullptr, error))
            return false;
    }
    return true;
}

const Layout *layout_open(Db *db, const TableSpec *spec, const DimensionState *claim, SourceSchemas schemas,
                          int64_t max_surrogate_number, Error *error) {
    LayoutAllocation *allocation = allocate_layout(spec);
    Layout *layout = &allocation->layout;
    Plan plan = {};
    bool ok = lease_begin_transaction(db, claim, "", error) &&
              update_layout(db, &allocation->arena, layout, schemas, &plan, error) &&
              sequence_skip_lost_numbers(db, layout, max_surrogate_number, error) &&
              open_lookups(db, allocation, error) && subscribe_lookups(db, &allocation->arena, layout, error);
    ok = db_end_transaction(db, ok, error);
    if (ok)
        log_plan(layout, &plan);
    else if (error->kind == ERROR_RECORD)
        error->kind = ERROR_FATAL;
    return finish_layout(layout, ok);
}

const Layout *layout_open_dry_run(Db *db, const TableSpec *spec, SourceSchemas schemas, Plan *plan, Error *error) {
    LayoutAllocation *allocation = allocate_layout(spec);
    Layout *layout = &allocation->layout;
    bool ok = build_read_only_layout(db, &allocation->arena, layout, schemas, plan, error) &&
              (layout->side_table || check_inherited_keys(db, &allocation->arena, layout, error)) &&
              open_lookups(db, allocation, error);
    return finish_layout(layout, ok);
}

const Layout *layout_inspect(Db *db, const TableSpec *spec, Error *error) {
    LayoutAllocation *allocation = allocate_layout(spec);
    Layout *layout = &allocation->layout;
    Plan plan;
    bool ok = build_read_only_layout(db, &allocation->arena, layout, (SourceSchemas){}, &plan, error);
    if (!ok || layout_has_table(layout))
        return finish_layout(layout, ok && open_lookups(db, allocation, error));
    if (layout->catalog.exists)
        return finish_layout(layout, map_configured_key(&allocation->arena, layout, error));
    error_set(error, ERROR_FATAL, "the table %s does not exist", layout->catalog.quoted_name);
    error_set_hint(error, "`tidemark run` creates it from the source's first row.");
    return finish_layout(layout, false);
}

const Layout *layout_read_unchecked(Db *db, const TableSpec *spec, Error *error) {
    LayoutAllocation *allocation = allocate_layout(spec);
    Layout *layout = &allocation->layout;
    Arena *arena = &allocation->arena;
    bool ok = read_stored_state(db, arena, layout, error) && read_table(db, arena, layout, false, error) &&
              (!layout->mapping.key_column_count || layout_build(arena, layout, error));
    return finish_layout(layout, ok);
}

bool layout_is_compatible(Db *db, const Layout *layout, SourceSchemas schemas) {
    Arena arena = {};
    Plan plan;
    Error ignored_error;
    bool is_compatible = plan_make(db, &arena, layout->spec, &layout->state, &layout->mapping, &layout->row_schemas,
                                   &layout->catalog, schemas, &plan, &ignored_error) &&
                         !plan.has_changes;
    arena_free(&arena);
    return is_compatible;
}
