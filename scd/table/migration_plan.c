#include "scd/table/migration_plan.h"

#include <strings.h>

#include "scd/state/migrate.h"
#include "scd/table/column_settings.h"
#include "scd/table/layout_build.h"
#include "scd/table/stored_settings.h"

typedef struct {
    Db *db;
    Arena *arena;
    const TableSpec *spec;
    MigrationPlan *plan;
    Mapping *mapping;
    Catalog *catalog;
    Error *error;
} MigrationPlanner;

#define describe_change(planner, ...)                                                                                  \
    arena_append((planner)->arena, (planner)->plan->descriptions, (planner)->plan->description_count,                  \
                 arena_printf((planner)->arena, __VA_ARGS__))

static void add_alter_table(const MigrationPlanner *planner, const char *action) {
    plan_add_statement(planner->arena, &planner->plan->table,
                       arena_printf(planner->arena, "alter table %s %s", planner->catalog->quoted_name, action));
}

/* Replaces `column` in the planned catalog with a copy, which the caller may change. */
static TableColumn *edit_table_column(const MigrationPlanner *planner, const TableColumn *column) {
    TableColumn *copy = arena_copy(planner->arena, column, sizeof *column);
    for (size_t i = 0; i < planner->catalog->column_count; i++)
        if (planner->catalog->columns[i] == column)
            planner->catalog->columns[i] = copy;
    return copy;
}

static void rename_table_column(const MigrationPlanner *planner, const TableColumn *column, const char *name) {
    TableColumn *renamed = edit_table_column(planner, column);
    renamed->name = name;
    renamed->quoted_name = db_quote_identifier(planner->db, planner->arena, name);
    add_alter_table(planner,
                    arena_printf(planner->arena, "rename column %s to %s", column->quoted_name, renamed->quoted_name));
}

/* Changes `name` to `new_name`. The table may have the column under either, but not under both. */
[[nodiscard]] static bool plan_rename(const MigrationPlanner *planner, const char **name, const char *new_name,
                                      bool is_key) {
    const TableColumn *old_column = catalog_find_column(planner->catalog, *name);
    const TableColumn *new_column = catalog_find_column(planner->catalog, new_name);
    if (!old_column && !new_column)
        return true; /* layout_build reports it */
    if (old_column && new_column && old_column != new_column) {
        error_set(planner->error, ERROR_FATAL, "the column \"%s\" cannot become \"%s\", because the table has both",
                  *name, new_name);
        return fail_with_hint(planner->error, "Drop or rename the one that tidemark should not write.");
    }
    ColumnRename rename = {old_column ? old_column->name : *name, new_column ? new_column->name : new_name, is_key};
    describe_change(planner,
                    new_column ? "follow the column \"%s\", which is now \"%s\"" : "rename the column \"%s\" to \"%s\"",
                    rename.old_name, rename.new_name);
    if (!new_column)
        rename_table_column(planner, old_column, new_name);
    arena_append(planner->arena, planner->plan->renames, planner->plan->rename_count, rename);
    *name = rename.new_name;
    return true;
}

/* Sets `name` to the name that a user has given to the mapped column, or to nullptr. */
[[nodiscard]] static bool find_user_rename(const MigrationPlanner *planner, size_t column, const char **name) {
    *name = nullptr;
    if (catalog_find_column(planner->catalog, planner->mapping->columns[column].name) ||
        planner->plan->state.format_version < STATE_FORMAT_VERSION)
        return true;
    if (!mapping_read_present_name(planner->db, planner->arena, planner->plan->state.id, column, planner->catalog->oid,
                                   name, planner->error))
        return false;
    if (*name && mapping_find_column(planner->mapping, *name) != NO_COLUMN)
        *name = nullptr;
    return true;
}

/* `configured_name` is nullptr if the config leaves the name open. */
[[nodiscard]] static bool plan_name(const MigrationPlanner *planner, size_t column, const char *configured_name) {
    MappedColumn *mapped = &planner->mapping->columns[column];
    const char *present_name;
    if (!find_user_rename(planner, column, &present_name))
        return false;
    if (present_name && configured_name && strcasecmp(present_name, configured_name) != 0) {
        error_set(planner->error, ERROR_FATAL, "the column \"%s\" was renamed to \"%s\", but the config names \"%s\"",
                  mapped->name, present_name, configured_name);
        return fail_with_hint(planner->error, "Use the same name in the table and in the config.");
    }
    const char *name = configured_name ? configured_name : present_name;
    if (name && strcasecmp(name, mapped->name) != 0 &&
        !plan_rename(planner, &mapped->name, name, mapped->behavior == BEHAVIOR_KEY))
        return false;
    planner->plan->old_mapping.columns[column].name = mapped->name;
    return true;
}

static void retire_column(const MigrationPlanner *planner, size_t column) {
    Mapping *mapping = planner->mapping;
    const char *name = mapping->columns[column].name;
    describe_change(planner, "stop writing the column \"%s\"; it keeps its values", name);
    const TableColumn *table_column = catalog_find_column(planner->catalog, name);
    if (table_column && table_column->is_required)
        add_alter_table(planner,
                        arena_printf(planner->arena, "alter column %s drop not null", table_column->quoted_name));
    mapping->columns[column] = (MappedColumn){name, BEHAVIOR_RETIRED, column, column, false};
    /* A user may have dropped or renamed it already. */
    if (!table_column)
        planner->plan->old_mapping.columns[column] = mapping->columns[column];
    size_t kept_count = 0;
    for (size_t i = 0; i < mapping->field_count; i++)
        if (mapping->fields[i].column != column)
            mapping->fields[kept_count++] = mapping->fields[i];
    mapping->field_count = kept_count;
    planner->plan->changes_behaviors = true;
}

[[nodiscard]] static bool add_derived_column(const MigrationPlanner *planner, const char *name, MappedColumn mapped) {
    Mapping *mapping = planner->mapping, *old_mapping = &planner->plan->old_mapping;
    const MappedColumn *source = &mapping->columns[mapped.source_column];
    if (strlen(name) > MAX_IDENTIFIER_BYTES || plan_uses_name(&planner->plan->table, planner->spec, name)) {
        error_set(planner->error, ERROR_FATAL, "the column \"%s\" needs a column \"%s\", but that name is %s",
                  source->name, name, strlen(name) > MAX_IDENTIFIER_BYTES ? "too long" : "in use");
        return fail_with_hint(planner->error, "Set `previous` or `current` for its field under `columns`.");
    }
    const TableColumn *source_column = catalog_find_column(planner->catalog, source->name);
    const TableColumn *column = catalog_find_column(planner->catalog, name);
    if (!column && source_column) {
        column = plan_add_column(planner->db, planner->arena, &planner->plan->table, name, source_column->type,
                                 source_column->sql_type);
        add_alter_table(planner,
                        arena_printf(planner->arena, "add column %s %s", column->quoted_name, column->sql_type));
    }
    describe_change(planner,
                    mapped.behavior == BEHAVIOR_CURRENT ? "write the current value of \"%s\" to \"%s\", in every row"
                                                        : "write a previous value of \"%s\" to \"%s\"",
                    source->name, name);
    mapped.name = column ? column->name : name;
    mapped.is_masked = source->is_masked;
    arena_append(planner->arena, mapping->columns, mapping->column_count, mapped);
    arena_append(planner->arena, old_mapping->columns, old_mapping->column_count, mapped);
    planner->plan->changes_behaviors = true;
    return true;
}

typedef struct {
    ColumnBehavior behavior;
    size_t count;
    const char *const *names; /* `count` of them, or nullptr if the config leaves them open */
    const char *default_prefix;
} DerivedColumns;

/* Keeps the stored columns that `expected` still has, retires the others, and adds those that are missing. */
[[nodiscard]] static bool plan_derived_columns(const MigrationPlanner *planner, size_t source,
                                               DerivedColumns expected) {
    const Mapping *mapping = planner->mapping;
    size_t count = 0, last_column = source;
    for (size_t i = source + 1; i < mapping->column_count; i++) {
        if (mapping->columns[i].source_column != source || mapping->columns[i].behavior != expected.behavior)
            continue;
        if (count == expected.count) {
            retire_column(planner, i);
            continue;
        }
        if (!plan_name(planner, i, expected.names ? expected.names[count] : nullptr))
            return false;
        count++;
        last_column = i;
    }
    for (; count < expected.count; count++, last_column = mapping->column_count - 1) {
        const char *name = expected.names ? expected.names[count]
                                          : arena_printf(planner->arena, "%s%s", expected.default_prefix,
                                                         mapping->columns[source].name);
        if (!add_derived_column(planner, name, mapped_column_make(expected.behavior, source, last_column)))
            return false;
    }
    return true;
}

/* A renamed field has two names. The one that the config mentions decides. */
static const char *choose_field(const MigrationPlanner *planner, size_t column) {
    const TableSpec *spec = planner->spec;
    const Mapping *mapping = planner->mapping;
    for (const MappedField *field = mapping->fields; field < mapping->fields + mapping->field_count; field++)
        if (field->column == column && (spec_find_column(spec, field->name) ||
                                        (spec->updated_at && strcasecmp(spec->updated_at, field->name) == 0)))
            return field->name;
    return mapping_get_source_field(mapping, column);
}

[[nodiscard]] static bool plan_policy(const MigrationPlanner *planner, size_t column, const char *field) {
    const TableSpec *spec = planner->spec;
    const ColumnSpec *column_spec = spec_find_column(spec, field);
    MappedColumn *mapped = &planner->mapping->columns[column];
    Policy policy = spec_get_policy(spec, field);
    ColumnBehavior behavior = mapping_choose_behavior(spec, field);
    if (policy == POLICY_IGNORE) {
        retire_column(planner, column);
    } else if (behavior != mapped->behavior) {
        describe_change(planner, "change the policy of \"%s\" from %s to %s", mapped->name,
                        BEHAVIOR_NAMES[mapped->behavior], POLICY_NAMES[policy]);
        mapped->behavior = behavior;
        planner->plan->changes_behaviors = true;
    }
    /* An adopted table need not have a column for the previous value of a field that the config does not list. */
    bool may_lack_previous = !column_spec && !planner->plan->state.has_created_table &&
                             !mapping_has_derived_column(planner->mapping, column, BEHAVIOR_PREVIOUS);
    bool has_previous = (policy == POLICY_PREVIOUS || policy == POLICY_HYBRID) && !may_lack_previous;
    size_t name_count = column_spec ? column_spec->previous_name_count : 0;
    DerivedColumns previous = {BEHAVIOR_PREVIOUS,
                               !has_previous ? 0
                               : name_count  ? name_count
                                             : 1,
                               name_count ? column_spec->previous_names : nullptr, spec->history.previous_prefix};
    DerivedColumns current = {BEHAVIOR_CURRENT, policy == POLICY_HYBRID,
                              column_spec && column_spec->current_name ? &column_spec->current_name : nullptr,
                              "current_"};
    return plan_derived_columns(planner, column, previous) && plan_derived_columns(planner, column, current);
}

/* A column of another type may print a value unlike the source, which would give it another hash. */
static bool keeps_source_text(Type type) {
    return !type.is_array && (type_kind_is_text(type.kind) || type_kind_is_integer(type.kind) ||
                              type.kind == TYPE_UUID || type.kind == TYPE_DATE);
}

/* settings_check_columns reports the masks that cannot be added. */
static void plan_mask(const MigrationPlanner *planner, size_t source) {
    Mapping *mapping = planner->mapping;
    const TableColumn *source_column = catalog_find_column(planner->catalog, mapping->columns[source].name);
    if (mapping->columns[source].is_masked || !mapping_is_masked_by(mapping, source, planner->spec) || !source_column ||
        !keeps_source_text(source_column->type))
        return;
    for (MappedColumn *mapped = &mapping->columns[source]; mapped < mapping->columns + mapping->column_count;
         mapped++) {
        const TableColumn *column = catalog_find_column(planner->catalog, mapped->name);
        if (mapped->source_column != source || !column)
            continue;
        mapped->is_masked = true;
        describe_change(planner, "mask the column \"%s\" permanently, in every row", mapped->name);
        if (column->type_oid == type_get_oid(TYPE_TEXT))
            continue;
        add_alter_table(planner, arena_printf(planner->arena, "alter column %s type text", column->quoted_name));
        TableColumn *converted = edit_table_column(planner, column);
        converted->type = (Type){.kind = TYPE_TEXT};
        converted->type_oid = type_get_oid(TYPE_TEXT);
        converted->sql_type = "text";
    }
    if (!planner->plan->adds_masks)
        describe_change(planner, "delete the stored bytes and reasons of the rejects");
    planner->plan->adds_masks = true;
}

[[nodiscard]] static bool plan_lookup(const MigrationPlanner *planner, size_t column) {
    const MappedColumn *mapped = &planner->mapping->columns[column];
    if (!plan_name(planner, column, spec_find_lookup(planner->spec, mapped->name) ? mapped->name : nullptr))
        return false;
    if (spec_find_lookup(planner->spec, mapped->name))
        return true;
    error_set(planner->error, ERROR_FATAL, "the table has the lookup \"%s\", but `lookups` does not list it",
              mapped->name);
    return fail_with_hint(planner->error, "To rename a lookup, rename its column in the table too. To remove it, run "
                                          "`tidemark reset --keep-rows`.");
}

[[nodiscard]] static bool plan_column(const MigrationPlanner *planner, size_t column) {
    ColumnBehavior behavior = planner->mapping->columns[column].behavior;
    if (behavior == BEHAVIOR_LOOKUP)
        return plan_lookup(planner, column);
    const char *field = behavior_is_derived(behavior) ? nullptr : choose_field(planner, column);
    if (!field)
        return true;
    const ColumnSpec *column_spec = spec_find_column(planner->spec, field);
    if (!plan_name(planner, column, column_spec ? column_spec->name : nullptr))
        return false;
    if (behavior == BEHAVIOR_KEY)
        return true;
    if (!plan_policy(planner, column, field))
        return false;
    plan_mask(planner, column);
    return true;
}

[[nodiscard]] static bool plan_roles(const MigrationPlanner *planner) {
    DimensionState *state = &planner->plan->state;
    for (Role role = 0; role < READABLE_ROLE_COUNT; role++) {
        const char *name = settings_get_role_name(planner->arena, state->settings, role);
        const char *configured_name = planner->spec->history.names[role];
        if (!name || !configured_name || strcmp(name, configured_name) == 0)
            continue;
        if (!plan_rename(planner, &name, configured_name, false))
            return false;
        state->settings = settings_set_role_name(planner->arena, state->settings, role, configured_name);
    }
    return true;
}

static void plan_system_time(const MigrationPlanner *planner) {
    MigrationPlan *plan = planner->plan;
    plan->ends_system_time = plan->system_time.id && !planner->spec->history.has_system_time;
    if (!plan->ends_system_time)
        return;
    describe_change(planner, "end `system_time`, and delete the superseded rows");
    if (!planner->spec->has_manual_ddl && catalog_find_column(planner->catalog, KNOWN_FROM_COLUMN))
        add_alter_table(planner, "drop column " KNOWN_FROM_COLUMN);
}

/* Runs the checks of the next start on the planned state. */
[[nodiscard]] static bool check_plan(const MigrationPlanner *planner) {
    const TableSpec *spec = planner->spec;
    Layout layout = {
        .spec = spec, .state = planner->plan->state, .mapping = *planner->mapping, .catalog = *planner->catalog};
    bool is_new_source, is_incomplete;
    bool ok = settings_check_columns(&layout, planner->error) &&
              layout_build(planner->arena, &layout, planner->error) &&
              settings_check(planner->arena, &layout, &is_new_source, &is_incomplete, planner->error);
    if (ok && planner->plan->adds_masks)
        planner->plan->state.settings = settings_set_secret(planner->arena, layout.state.settings, planner->spec);

    return ok;
}

bool migration_plan_make(Db *db, Arena *arena, const TableSpec *spec, MigrationPlan *plan, Error *error) {
    *plan = (MigrationPlan){.spec = spec};
    MigrationPlanner planner = {db, arena, spec, plan, &plan->table.mapping, &plan->table.catalog, error};
    if (!dimension_state_read(db, arena, spec, &plan->state, error) ||
        !mapping_read(db, arena, plan->state.id, &plan->old_mapping, error) ||
        !catalog_read(db, arena, plan->state.schema, spec->table, planner.catalog, error) ||
        (plan->state.format_version == STATE_FORMAT_VERSION &&
         !system_time_read(db, arena, spec->name, &plan->system_time, error)))
        return false;
    plan->table.mapping = mapping_copy(arena, &plan->old_mapping);
    plan->table.first_new_column = plan->old_mapping.column_count;
    plan_system_time(&planner);
    if (!plan->state.settings || !plan->old_mapping.key_column_count)
        return true;
    if (!planner.catalog->exists)
        return catalog_report_dropped_table(planner.catalog, error);
    for (size_t i = 0; i < plan->table.first_new_column; i++)
        if (!plan_column(&planner, i))
            return false;
    return plan_roles(&planner) && check_plan(&planner);
}
