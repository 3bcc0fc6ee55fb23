#include "scd/table/plan.h"
#include "base/core/text.h"
#include "scd/row_schema.h"
#include "scd/table/create.h"
#include "scd/table/evolution.h"
#include "scd/table/lookup_indexes.h"
#include "scd/table/mask_checks.h"
#include "scd/table/system_time.h"

#include <ctype.h>
#include <strings.h>

typedef struct {
    Db *db;
    Arena *arena;
    const TableSpec *spec;
    const DimensionState *state;
    const RowSchema *row_schema;
    Plan *plan;
    Error *error;
} Planner;

const TableColumn *plan_add_column(Db *db, Arena *arena, Plan *plan, const char *name, Type type,
                                   const char *sql_type) {
    TableColumn *column = arena_array(arena, TableColumn, 1);
    type.modifier = 0;
    *column = (TableColumn){.name = name,
                            .quoted_name = db_quote_identifier(db, arena, name),
                            .type = type,
                            .type_oid = type_get_oid(type.kind),
                            .sql_type = sql_type ? sql_type : type_get_name(type),
                            .is_planned = true};
    arena_append(arena, plan->catalog.columns, plan->catalog.column_count, column);
    return column;
}

void plan_add_statement(Arena *arena, Plan *plan, const char *sql) {
    arena_append(arena, plan->statements, plan->statement_count, sql);
    plan->has_changes = true;
}

static const TableColumn *add_column(const Planner *planner, const char *name, Type type, const char *sql_type) {
    const Catalog *catalog = &planner->plan->catalog;
    const TableColumn *column = plan_add_column(planner->db, planner->arena, planner->plan, name, type, sql_type);
    if (catalog->exists)
        plan_add_statement(planner->arena, planner->plan,
                           arena_printf(planner->arena, "alter table %s add column %s %s", catalog->quoted_name,
                                        column->quoted_name, column->sql_type));
    return column;
}

static const char *choose_column_name(const Planner *planner, const char *field) {
    const ColumnSpec *column = spec_find_column(planner->spec, field);
    if (column && column->name)
        return column->name;
    if (column && column->renamed_from && !catalog_find_column(&planner->plan->catalog, field))
        field = column->field;
    char *name = arena_strndup(planner->arena, field, strlen(field));
    bool is_nested_path = column && strchr(field, '.') && !planner->row_schema->is_untyped;
    for (char *character = name; *character; character++)
        *character = (char)(is_nested_path && *character == '.' ? '_' : tolower((unsigned char)*character));
    return name;
}

bool plan_uses_name(const Plan *plan, const TableSpec *spec, const char *name) {
    bool is_in_use = catalog_is_reserved_name(name);
    for (Role role = 0; role < ROLE_COUNT; role++)
        is_in_use |= spec->history.names[role] && strcasecmp(spec->history.names[role], name) == 0;
    return is_in_use || mapping_find_column(&plan->mapping, name) != NO_COLUMN;
}

static bool report_invalid_column_name(const Planner *planner, const char *field, const char *name, const char *cause) {
    error_set(planner->error, ERROR_FATAL, "the field \"%s\" needs a column \"%s\", %s", field, name, cause);
    return fail_with_hint(planner->error, "Rename it in the config, as in `columns: {\"%s\": {name: source_%.40s}}`.",
                          field, choose_column_name(planner, field));
}

/* Returns the type of a new column for `field`. The `updated_at` field and a lookup's `as_of` are stored as a date or
 * timestamp, whatever their format in the source. */
static Type choose_column_type(const Planner *planner, const Field *field) {
    if (spec_masks_field(planner->spec, field->name))
        return (Type){.kind = TYPE_TEXT};
    const char *updated_at = planner->spec->updated_at;
    bool is_time = updated_at && strcasecmp(updated_at, field->name) == 0 && !planner->spec->is_from_log;
    for (size_t i = 0; i < planner->spec->lookup_count; i++)
        is_time |= planner->spec->lookups[i].as_of && strcasecmp(planner->spec->lookups[i].as_of, field->name) == 0;
    return is_time && !type_is_date_or_timestamp(field->type) ? (Type){.kind = TYPE_TIMESTAMPTZ} : field->type;
}

[[nodiscard]] static bool map_column(const Planner *planner, const Field *field, const char *name,
                                     MappedColumn mapped) {
    Plan *plan = planner->plan;
    if (strlen(name) > MAX_IDENTIFIER_BYTES || !*name)
        return report_invalid_column_name(planner, field->name, name, "but a PostgreSQL name must have 1 to 63 bytes");
    if (plan_uses_name(planner->plan, planner->spec, name))
        return report_invalid_column_name(planner, field->name, name, "but another column has that name");
    const TableColumn *column = catalog_find_column(&plan->catalog, name);
    if (!column) {
        const ColumnSpec *column_spec = spec_find_column(planner->spec, field->name);
        const TableColumn *source_column =
            behavior_is_derived(mapped.behavior)
                ? catalog_find_column(&plan->catalog, plan->mapping.columns[mapped.source_column].name)
                : nullptr;
        column = add_column(planner, name, source_column ? source_column->type : choose_column_type(planner, field),
                            column_spec && column_spec->sql_type ? column_spec->sql_type
                            : source_column                      ? source_column->sql_type
                                                                 : nullptr);
    }
    mapped.name = column->name;
    mapped.is_masked = spec_masks_field(planner->spec, field->name);
    arena_append(planner->arena, plan->mapping.columns, plan->mapping.column_count, mapped);
    return true;
}

static bool is_adopting_table(const Planner *planner) {
    return planner->plan->catalog.exists && !planner->state->has_created_table && !planner->state->has_seen_rows;
}

[[nodiscard]] static bool map_derived_columns(const Planner *planner, const Field *field, size_t column_index) {
    const TableSpec *spec = planner->spec;
    const ColumnSpec *column_spec = spec_find_column(spec, field->name);
    const Plan *plan = planner->plan;
    const char *name = choose_column_name(planner, field->name);
    Policy policy = spec_get_policy(spec, field->name);
    if (policy != POLICY_PREVIOUS && policy != POLICY_HYBRID)
        return true;
    bool has_previous_names = column_spec && column_spec->previous_name_count;
    for (size_t i = 0; i < (has_previous_names ? column_spec->previous_name_count : 1); i++) {
        const char *previous = has_previous_names
                                   ? column_spec->previous_names[i]
                                   : arena_printf(planner->arena, "%s%s", spec->history.previous_prefix, name);
        if (!column_spec && is_adopting_table(planner) && !catalog_find_column(&plan->catalog, previous))
            break;
        if (!map_column(planner, field, previous,
                        mapped_column_make(BEHAVIOR_PREVIOUS, column_index, column_index + i)))
            return false;
    }
    if (policy != POLICY_HYBRID)
        return true;
    const char *current = column_spec && column_spec->current_name ? column_spec->current_name
                                                                   : arena_printf(planner->arena, "current_%s", name);
    return map_column(planner, field, current, mapped_column_make(BEHAVIOR_CURRENT, column_index, column_index));
}

static void set_field_column(const Planner *planner, const Field *field, size_t column) {
    Mapping *mapping = &planner->plan->mapping;
    MappedField *existing = mapping_find_field(mapping, field->name);
    MappedField mapped_field = {arena_strndup(planner->arena, field->name, strlen(field->name)), column,
                                !planner->row_schema->is_untyped && !field->has_provisional_type, field->type, nullptr};
    if (existing)
        *existing = (MappedField){existing->name, column, mapped_field.has_first_type, mapped_field.first_type,
                                  existing->default_value};
    else
        arena_append(planner->arena, mapping->fields, mapping->field_count, mapped_field);
    planner->plan->has_changes = true;
}

[[nodiscard]] static bool check_not_encrypted(const Planner *planner, const Field *field) {
    if (!field->is_encrypted)
        return true;
    error_set(planner->error, ERROR_FATAL,
              "the field \"%s\" is encrypted by a rule of its schema, and tidemark cannot decrypt it", field->name);
    return fail_with_hint(planner->error,
                          "Exclude it with `columns: {%s: ignore}`, or read a topic that holds the decrypted records.",
                          field->name);
}

/* Searches the row, then the message key, because ksqlDB and Debezium's ByLogicalTableRouter put key fields only in the
 * message key. Returns NULL if neither has the field. */
static const Field *find_key_field(const Planner *planner, const RowSchema *key_schema, const char *name) {
    const RowSchema *row_schema = planner->row_schema;
    size_t index = row_schema_find_field(row_schema, name);
    if (index != NO_COLUMN || !key_schema)
        return index == NO_COLUMN ? nullptr : &row_schema->fields[index];
    index = row_schema_find_field(key_schema, name);
    if (index != NO_COLUMN)
        return &key_schema->fields[index];
    const char **names = arena_array(planner->arena, const char *, row_schema->field_count);
    for (size_t i = 0; i < row_schema->field_count; i++)
        names[i] = row_schema->fields[i].name;
    /* A message key that is a single unnamed value matches any `name` that is not a likely typo of a row
     * field. */
    if (planner->spec->key_field_count != 1 || key_schema->field_count != 1 || *key_schema->fields[0].name ||
        text_find_closest_match(name, names, row_schema->field_count))
        return nullptr;
    return arena_copy(planner->arena, &(Field){.name = name, .type = key_schema->fields[0].type}, sizeof(Field));
}

[[nodiscard]] static bool map_key(const Planner *planner, const RowSchema *key_schema) {
    const TableSpec *spec = planner->spec;
    Plan *plan = planner->plan;
    if (!spec->key_field_count && (!key_schema || !key_schema->field_count || !*key_schema->fields[0].name)) {
        error_set(planner->error, ERROR_CONFIG, "the message key does not name the key's fields");
        return fail_with_hint(planner->error, "Name them in the config, as in `key: [id]`.");
    }
    for (size_t i = 0; i < (spec->key_field_count ? spec->key_field_count : key_schema->field_count); i++) {
        const char *name = spec->key_field_count ? spec->key_fields[i] : key_schema->fields[i].name;
        const Field *field = find_key_field(planner, key_schema, name);
        if (!field)
            return row_schema_report_unknown_field(planner->arena, planner->row_schema, "key", name, planner->error);
        const char *column = choose_column_name(planner, field->name);
        if (plan->catalog.exists && !catalog_find_column(&plan->catalog, column))
            return report_invalid_column_name(planner, field->name, column, "which the table does not have");
        if (!map_column(planner, field, column, mapped_column_make(BEHAVIOR_KEY, i, i)))
            return false;
        set_field_column(planner, field, i);
        plan->mapping.key_column_count++;
    }
    return true;
}

static void widen_column(const Planner *planner, size_t column_index, Type type) {
    Plan *plan = planner->plan;
    for (size_t i = column_index; i < plan->mapping.column_count; i++) {
        const TableColumn *column = catalog_find_column(&plan->catalog, plan->mapping.columns[i].name);
        if (plan->mapping.columns[i].source_column == column_index)
            plan_add_statement(planner->arena, planner->plan,
                               arena_printf(planner->arena, "alter table %s alter column %s type %s",
                                            plan->catalog.quoted_name, column->quoted_name, type_get_name(type)));
    }
}

/* The hint's statement converts the column and its derived columns. It ends the hint, so that it is easy to copy. */
static bool report_incompatible_type(const Planner *planner, const Field *field, const MappedField *mapped_field,
                                     Type type) {
    Plan *plan = planner->plan;
    Buffer sql = {};
    for (size_t i = mapped_field->column; i < plan->mapping.column_count; i++) {
        const TableColumn *column = catalog_find_column(&plan->catalog, plan->mapping.columns[i].name);
        if (plan->mapping.columns[i].source_column != mapped_field->column)
            continue;
        bool is_date_conversion = type_is_date_or_timestamp(type) && type_is_date_or_timestamp(column->type);
        Type target = !is_date_conversion                     ? (Type){.kind = TYPE_TEXT}
                      : column->type.kind == TYPE_TIMESTAMPTZ ? column->type
                                                              : type;
        buffer_printf(&sql, "%s alter column %s type %s", sql.size ? "," : "", column->quoted_name,
                      type_get_name(target));
        /* A plain cast would use the time zone of the user's session. */
        if (target.kind == TYPE_TIMESTAMPTZ && column->type.kind != TYPE_TIMESTAMPTZ)
            buffer_printf(&sql, " using %s::timestamp at time zone %s", column->quoted_name,
                          db_quote_zone(planner->db, planner->arena, planner->spec->parse_options.zone));
    }
    error_set(planner->error, ERROR_FATAL, "the field \"%s\" changed from %s to %s, which its column cannot hold",
              field->name, type_get_name(mapped_field->first_type), type_get_name(type));
    error_set_hint(planner->error, "Give the column a type that holds both, then %sstart again: alter table %s%s",
                   mapped_field->column < plan->mapping.key_column_count
                       ? "run `tidemark reset --keep-rows` because it is part of the key, and "
                       : "",
                   plan->catalog.quoted_name, buffer_get_cstring(&sql));
    buffer_free(&sql);
    return false;
}

/* Widens a column that tidemark created when its field's type widens. For any other column, each value is converted,
 * and rejected if it is out of range. */
[[nodiscard]] static bool evolve_column_type(const Planner *planner, const Field *field, MappedField *mapped_field) {
    const MappedColumn *mapped = &planner->plan->mapping.columns[mapped_field->column];
    const TableColumn *column = catalog_find_column(&planner->plan->catalog, mapped->name);
    const ColumnSpec *column_spec = spec_find_column(planner->spec, field->name);
    Type type = choose_column_type(planner, field), supertype;
    if (planner->row_schema->is_untyped || field->has_provisional_type || !column || mapped->is_masked ||
        type_has_same_format(column->type, type) || (column->type.kind == TYPE_TEXT && !column->type.is_array))
        return true;
    if (!mapped_field->has_first_type)
        set_field_column(planner, field, mapped_field->column);
    /* A timestamptz column accepts dates and timestamps, which are interpreted in the dimension's time zone. */
    bool converts_exactly = type_is_date_or_timestamp(type) &&
                            type_has_same_format(column->type, (Type){.kind = TYPE_TIMESTAMPTZ}) &&
                            mapped_field->first_type.kind != TYPE_TIMESTAMPTZ;
    if (type_has_same_format(type, field->type) &&
        !type_find_common_supertype(mapped_field->first_type, type, &supertype) && !converts_exactly)
        return report_incompatible_type(planner, field, mapped_field, type);
    bool is_managed =
        planner->state->has_created_table && !(column_spec && column_spec->sql_type) && column->type.modifier <= 0;
    if (is_managed && type_find_common_supertype(column->type, type, &supertype) &&
        !type_has_same_format(supertype, column->type))
        widen_column(planner, mapped_field->column, supertype);
    return true;
}

/* While a source has both names of a renamed field, the new one is loaded. */
static bool is_replaced_by_new_name(const Planner *planner, const Field *field) {
    const ColumnSpec *column = spec_find_column(planner->spec, field->name);
    return column && column->renamed_from &&
           &planner->row_schema->fields[row_schema_find_field(planner->row_schema, column->field)] != field;
}

static MappedField *find_mapped_field_by_alias(const Planner *planner, const Field *field) {
    for (size_t i = 0; i < field->alias_count; i++) {
        MappedField *mapped_field = mapping_find_field(&planner->plan->mapping, field->aliases[i]);
        const Field *owner =
            mapped_field ? &planner->row_schema->fields[row_schema_find_field(planner->row_schema, mapped_field->name)]
                         : nullptr;
        if (mapped_field && mapped_field->column != NO_COLUMN &&
            (owner == field || is_replaced_by_new_name(planner, owner)))
            return mapped_field;
    }
    return nullptr;
}

[[nodiscard]] static bool check_unique_name(const Planner *planner, const Field *field) {
    const RowSchema *row_schema = planner->row_schema;
    for (const Field *other = row_schema->fields; other < field; other++) {
        if (strcasecmp(other->name, field->name) != 0)
            continue;
        error_set(planner->error, ERROR_FATAL, "two fields are named \"%s\", ignoring case", field->name);
        return fail_with_hint(planner->error, "Rename one at the source, or exclude both with `columns: {%s: ignore}`.",
                              field->name);
    }
    return true;
}

/* The first default that a schema gives is kept, so that the table does not depend on where a run starts. */
static void store_default_value(const Planner *planner, const Field *field) {
    MappedField *mapped_field = mapping_find_field(&planner->plan->mapping, field->name);
    if (!mapped_field || mapped_field->column == NO_COLUMN || mapped_field->default_value || !field->default_value.data)
        return;
    Buffer text = {};
    value_format(&text, field->type, field->default_value);
    mapped_field->default_value = arena_strndup(planner->arena, text.data, text.size);
    buffer_free(&text);
    planner->plan->has_changes = true;
}

[[nodiscard]] static bool map_field(const Planner *planner, const Field *field) {
    Plan *plan = planner->plan;
    if (is_replaced_by_new_name(planner, field))
        return true;
    MappedField *mapped_field = mapping_find_field(&plan->mapping, field->name);
    const MappedField *aliased = mapped_field ? nullptr : find_mapped_field_by_alias(planner, field);
    if (aliased) {
        MappedField renamed = *aliased;
        renamed.name = arena_strndup(planner->arena, field->name, strlen(field->name));
        arena_append(planner->arena, plan->mapping.fields, plan->mapping.field_count, renamed);
        mapped_field = &plan->mapping.fields[plan->mapping.field_count - 1];
        plan->has_changes = true;
    }
    bool has_column = mapped_field && mapped_field->column != NO_COLUMN;
    if (!has_column && spec_ignores_field(planner->spec, field))
        return true;
    if (!check_unique_name(planner, field) || !check_not_encrypted(planner, field))
        return false;
    if (has_column)
        return evolve_column_type(planner, field, mapped_field);

    const char *name = choose_column_name(planner, field->name);
    const TableColumn *column = catalog_find_column(&plan->catalog, name);
    if (!column && field->is_always_null)
        return true;
    bool is_unmapped =
        !column && !spec_find_column(planner->spec, field->name) && (mapped_field || is_adopting_table(planner));
    if (is_unmapped || (column && column->is_generated)) {
        if (!mapped_field) {
            set_field_column(planner, field, NO_COLUMN);
            arena_append(planner->arena, plan->unmapped_fields, plan->unmapped_field_count, name);
        }
        return true;
    }
    size_t column_index = plan->mapping.column_count;
    set_field_column(planner, field, column_index);
    return map_column(
               planner, field, name,
               mapped_column_make(mapping_choose_behavior(planner->spec, field->name), column_index, column_index)) &&
           map_derived_columns(planner, field, column_index);
}

/* An unmapped NOT NULL column without a default would cause every row to be rejected. */
[[nodiscard]] static bool check_required_columns(const Planner *planner) {
    const Catalog *catalog = &planner->plan->catalog;
    for (size_t i = 0; i < catalog->column_count; i++) {
        const TableColumn *column = catalog->columns[i];
        if (!column->is_required || plan_uses_name(planner->plan, planner->spec, column->name))
            continue;
        error_set(planner->error, ERROR_CONFIG,
                  "column \"%s\" is NOT NULL, has no default and is not mapped to a source field", column->name);
        return fail_with_hint(
            planner->error,
            "Name it under `columns` or `history`, or give it a default: alter table %s alter column %s "
            "set default ...",
            catalog->quoted_name, column->quoted_name);
    }
    return true;
}

[[nodiscard]] static bool map_lookup_columns(const Planner *planner) {
    Mapping *mapping = &planner->plan->mapping;
    for (const LookupSpec *lookup = planner->spec->lookups;
         lookup < planner->spec->lookups + planner->spec->lookup_count; lookup++) {
        bool is_mapped = false;
        for (size_t i = 0; i < mapping->column_count; i++)
            is_mapped |= mapping->columns[i].behavior == BEHAVIOR_LOOKUP &&
                         strcasecmp(mapping->columns[i].name, lookup->column_name) == 0;
        if (is_mapped)
            continue;
        if (plan_uses_name(planner->plan, planner->spec, lookup->column_name)) {
            error_set(planner->error, ERROR_CONFIG, "the lookup \"%s\" has the name of another column",
                      lookup->column_name);
            return fail_with_hint(planner->error, "Give the lookup another name.");
        }
        const TableColumn *column = catalog_find_column(&planner->plan->catalog, lookup->column_name);
        if (!column)
            column = add_column(planner, lookup->column_name, (Type){.kind = TYPE_INT8}, nullptr);
        size_t index = mapping->column_count;
        arena_append(planner->arena, mapping->columns, mapping->column_count,
                     (MappedColumn){column->name, BEHAVIOR_LOOKUP, index, index, false});
        planner->plan->has_changes = true;
    }
    return true;
}

/* Creates the table if necessary. */
[[nodiscard]] static bool finish_plan(const Planner *planner) {
    Plan *plan = planner->plan;
    if (!map_lookup_columns(planner) || (is_adopting_table(planner) && !check_required_columns(planner)))
        return false;
    if (!plan->catalog.exists)
        plan_create_table(planner->db, planner->arena, planner->spec, planner->state->schema, plan);
    for (size_t i = 0; (plan->creates_table || plan->catalog.has_xmin) && i < planner->spec->lookup_count; i++)
        plan_add_lookup_indexes(planner->arena, &planner->spec->lookups[i], plan);
    return true;
}

[[nodiscard]] static bool plan_replica_identity(Arena *arena, const DimensionState *state, Plan *plan, Error *error) {
    const char *sql = arena_printf(arena, "alter table %s replica identity full", plan->catalog.quoted_name);
    if (!state->has_created_table) {
        error_set(
            error, ERROR_FATAL,
            "a publication includes the table, which has no replica identity, so PostgreSQL rejects updates of it");
        return fail_with_hint(error, "Add a primary key, or run: %s", sql);
    }
    plan_add_statement(arena, plan, sql);
    return true;
}

bool plan_make(Db *db, Arena *arena, const TableSpec *spec, const DimensionState *state, const Mapping *mapping,
               const RowSchemaHistory *row_schemas, const Catalog *catalog, SourceSchemas schemas, Plan *plan,
               Error *error) {
    *plan = (Plan){.mapping = mapping_copy(arena, mapping),
                   .row_schemas = *row_schemas,
                   .catalog = *catalog,
                   .first_new_column = mapping->column_count};
    if (schemas.row)
        schemas.row = evolution_apply_renames(arena, spec, schemas.row);
    plan->catalog.column_count = 0;
    for (size_t i = 0; i < catalog->column_count; i++)
        arena_append(arena, plan->catalog.columns, plan->catalog.column_count, catalog->columns[i]);
    Planner planner = {db, arena, spec, state, schemas.row ? schemas.row : schemas.key, plan, error};
    /* A table that a backfill created lacks the metadata column, which the log after it needs. */
    if (state->has_created_table && catalog->exists && spec->is_from_log &&
        !catalog_find_column(catalog, METADATA_COLUMN))
        add_column(&planner, METADATA_COLUMN, (Type){.kind = TYPE_BYTEA}, nullptr);
    if (spec->history.has_system_time && catalog->exists && !catalog_find_column(catalog, KNOWN_FROM_COLUMN))
        plan_add_statement(arena, plan,
                           arena_printf(arena, "alter table %s add column " KNOWN_FROM_COLUMN " " KNOWN_FROM_DEFINITION,
                                        catalog->quoted_name));
    if (catalog->lacks_replica_identity && !plan_replica_identity(arena, state, plan, error))
        return false;
    /* A loaded table can gain a lookup without a new row. */
    if (!planner.row_schema && state->has_seen_rows && catalog->exists)
        return finish_plan(&planner);
    if (!planner.row_schema || (!schemas.row && !catalog->exists))
        return true;

    /* A plain-text message key is the value of the single key field. */
    Field text_key = {.name = spec->key_field_count ? spec->key_fields[0] : "", .type.kind = TYPE_TEXT};
    RowSchema text_schema = {.fields = &text_key, .field_count = 1, .is_untyped = true};
    if (!schemas.row && schemas.key->field_count == 1 && !*schemas.key->fields[0].name)
        planner.row_schema = &text_schema;
    if (!mapping->key_column_count && !map_key(&planner, schemas.key))
        return false;
    if (!schemas.row)
        return !state->has_seen_rows || finish_plan(&planner);
    if (spec->updated_at && !state->has_seen_rows && row_schema_find_field(schemas.row, spec->updated_at) == NO_COLUMN)
        return row_schema_report_unknown_field(arena, schemas.row, "updated_at", spec->updated_at, error);
    if (!evolution_check_schema(arena, spec, mapping, schemas.row, schemas.registry_id, &plan->row_schemas, error))
        return false;
    for (size_t i = 0; i < schemas.row->field_count; i++) {
        if (!map_field(&planner, &schemas.row->fields[i]))
            return false;
        store_default_value(&planner, &schemas.row->fields[i]);
    }

    if (!mask_check_schema(arena, spec, &plan->mapping, schemas.row, error))
        return false;
    plan->has_changes |= !state->has_seen_rows || plan->row_schemas.count != row_schemas->count;
    return finish_plan(&planner);
}
