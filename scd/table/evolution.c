#include "scd/table/evolution.h"
#include "scd/row_schema.h"

#include <strings.h>

typedef struct {
    const TableSpec *spec;
    const Mapping *mapping;
    const RowSchemaHistory *history;
    const RowSchema *row_schema;
    int64_t registry_id;
} SchemaChange;

const RowSchema *evolution_apply_renames(Arena *arena, const TableSpec *spec, const RowSchema *row_schema) {
    RowSchema *copy = nullptr;
    for (const ColumnSpec *column = spec->columns; column < spec->columns + spec->column_count; column++) {
        if (!column->renamed_from)
            continue;
        size_t new_index = row_schema_find_field(row_schema, column->field),
               index = new_index == NO_COLUMN ? row_schema_find_field(row_schema, column->renamed_from) : new_index;
        if (index == NO_COLUMN)
            continue;
        if (!copy) {
            copy = arena_copy(arena, row_schema, sizeof *row_schema);
            copy->fields = arena_copy(arena, row_schema->fields, row_schema->field_count * sizeof(Field));
        }
        Field *field = (Field *)&copy->fields[index];
        const char **aliases = arena_array(arena, const char *, field->alias_count + 1);
        for (size_t i = 0; i < field->alias_count; i++)
            aliases[i] = field->aliases[i];
        aliases[field->alias_count++] = new_index == NO_COLUMN ? column->field : column->renamed_from;
        field->aliases = aliases;
    }
    return copy ? copy : row_schema;
}

static bool has_field(const StoredRowSchema *schema, const char *name) {
    return name_list_contains(schema->fields, schema->field_count, name);
}

static bool has_same_fields(const StoredRowSchema *schema, const RowSchema *row_schema) {
    for (size_t i = 0; schema->field_count == row_schema->field_count && i < row_schema->field_count; i++)
        if (strcasecmp(schema->fields[i], row_schema->fields[i].name) != 0 &&
            !has_field(schema, row_schema->fields[i].name))
            return false;
    return schema->field_count == row_schema->field_count;
}

static bool has_same_record_name(const StoredRowSchema *schema, const RowSchema *row_schema) {
    return schema->record_name && row_schema->record_name ? strcmp(schema->record_name, row_schema->record_name) == 0
                                                          : schema->record_name == row_schema->record_name;
}

/* Returns the index of the first schema that has the field, or `history->count`. */
static size_t find_first_schema_with(const RowSchemaHistory *history, const char *name) {
    size_t index = 0;
    while (index < history->count && !has_field(&history->schemas[index], name))
        index++;
    return index;
}

static bool was_dropped(const RowSchemaHistory *history, const char *name) {
    for (size_t i = find_first_schema_with(history, name); i < history->count; i++)
        if (!has_field(&history->schemas[i], name))
            return true;
    return false;
}

static bool is_known_field(const SchemaChange *change, const Field *field) {
    for (size_t i = 0; i < field->alias_count; i++)
        if (mapping_find_field(change->mapping, field->aliases[i]))
            return true;
    return mapping_find_field(change->mapping, field->name) ||
           find_first_schema_with(change->history, field->name) < change->history->count;
}

/* Returns a field that no earlier schema had, or NULL. With `must_be_stored`, an ignored field does not count. */
static const Field *find_added_field(const SchemaChange *change, bool must_be_stored) {
    for (const Field *field = change->row_schema->fields;
         field < change->row_schema->fields + change->row_schema->field_count; field++)
        if (!is_known_field(change, field) && !(must_be_stored && spec_ignores_field(change->spec, field)))
            return field;
    return nullptr;
}

/* Whether the new schema has no field for the column of `stored`. After a rename, a column has several fields. */
static bool lacks_column(const SchemaChange *change, const MappedField *stored) {
    const Mapping *mapping = change->mapping;
    if (stored->column == NO_COLUMN || stored->column < mapping->key_column_count)
        return false;
    for (const MappedField *field = mapping->fields; field < mapping->fields + mapping->field_count; field++)
        if (field->column == stored->column && row_schema_find_field(change->row_schema, field->name) != NO_COLUMN)
            return false;
    return true;
}

[[nodiscard]] static bool check_missing_fields(const SchemaChange *change, Error *error) {
    const Mapping *mapping = change->mapping;
    for (const MappedField *field = mapping->fields;
         change->spec->missing_field_strategy == MISSING_FIELD_FAIL && field < mapping->fields + mapping->field_count;
         field++) {
        if (lacks_column(change, field)) {
            error_set(error, ERROR_FATAL, "the field \"%s\" is missing, and `missing_field` is fail", field->name);
            return fail_with_hint(error,
                                  "Restore the field at the source, or set `missing_field` to keep or \"null\".");
        }
    }
    return true;
}

[[nodiscard]] static bool check_record_type(const SchemaChange *change, Error *error) {
    const char *other_name = nullptr;
    if (!change->row_schema->record_name || change->spec->record_type_count)
        return true;
    for (const StoredRowSchema *schema = change->history->schemas;
         schema < change->history->schemas + change->history->count; schema++) {
        if (has_same_record_name(schema, change->row_schema) || has_same_fields(schema, change->row_schema))
            return true;
        other_name = schema->record_name ? schema->record_name : other_name;
    }
    if (!other_name)
        return true;
    error_set(error, ERROR_FATAL,
              "the record \"%s\" has another name and other fields than \"%s\", which was loaded before",
              change->row_schema->record_name, other_name);
    return fail_with_hint(error, "List the records to load, as in `record_types: [%s]`; the others are skipped.",
                          other_name);
}

/* A schema can be older than a field although it is read later. Only the registry ids reveal that order. */
static bool predates_field(const SchemaChange *change, const StoredRowSchema *first_with_field) {
    return change->registry_id && change->registry_id < first_with_field->registry_id &&
           !find_added_field(change, false);
}

[[nodiscard]] static bool check_condition_fields(const SchemaChange *change, Error *error) {
    for (const RequiredField *required = change->spec->required_fields;
         required < change->spec->required_fields + change->spec->required_field_count; required++) {
        size_t first = find_first_schema_with(change->history, required->field);
        if (first == change->history->count ||
            row_schema_find_field(change->row_schema, required->field) != NO_COLUMN ||
            predates_field(change, &change->history->schemas[first]))
            continue;
        error_set(error, ERROR_FATAL, "the field \"%s\", which `%s` reads, is missing from a new schema",
                  required->field, required->setting);
        return fail_with_hint(
            error,
            "Name the field that replaces it in `%s`. If records without it never match, add `optional: true` there.",
            required->setting);
    }
    return true;
}

/* Whether `schema` has every field of the new schema that some earlier schema had. */
static bool is_predecessor(const SchemaChange *change, const StoredRowSchema *schema) {
    for (size_t i = 0; i < change->row_schema->field_count; i++) {
        const char *name = change->row_schema->fields[i].name;
        if (!has_field(schema, name) && find_first_schema_with(change->history, name) < change->history->count)
            return false;
    }
    return true;
}

/* A schema with only a subset of the fields, such as a partial extract, does not prove that `name` was dropped. */
static bool was_dropped_by_predecessor(const SchemaChange *change, const char *name) {
    const RowSchemaHistory *history = change->history;
    for (size_t i = find_first_schema_with(history, name); i < history->count; i++)
        if (!has_field(&history->schemas[i], name) && is_predecessor(change, &history->schemas[i]))
            return true;
    return false;
}

[[nodiscard]] static bool check_rename(const SchemaChange *change, Error *error) {
    const TableSpec *spec = change->spec;
    const Mapping *mapping = change->mapping;
    const Field *added = spec->missing_field_strategy == MISSING_FIELD_UNSET ? find_added_field(change, true) : nullptr;
    for (const MappedField *removed = mapping->fields; added && removed < mapping->fields + mapping->field_count;
         removed++) {
        if (!lacks_column(change, removed) || was_dropped_by_predecessor(change, removed->name) ||
            (spec_find_column(spec, removed->name) && spec_find_column(spec, added->name)))
            continue;
        error_set(error, ERROR_FATAL, "a new schema removes the field \"%s\" and adds \"%s\", which may be a rename",
                  removed->name, added->name);
        return fail_with_hint(error,
                              "To continue the column, set `columns: {%s: {renamed_from: %s}}`. If the fields are "
                              "unrelated, list both under `columns`, or set `missing_field`.",
                              added->name, removed->name);
    }
    return true;
}

static void append_schema(Arena *arena, const SchemaChange *change, RowSchemaHistory *history) {
    const RowSchema *row_schema = change->row_schema;
    StoredRowSchema schema = {row_schema->record_name ? arena_printf(arena, "%s", row_schema->record_name) : nullptr,
                              change->registry_id, arena_array(arena, const char *, row_schema->field_count),
                              row_schema->field_count};
    for (size_t i = 0; i < row_schema->field_count; i++)
        schema.fields[i] = arena_printf(arena, "%s", row_schema->fields[i].name);
    StoredRowSchema *schemas = arena_array(arena, StoredRowSchema, history->count + 1);
    for (size_t i = 0; i < history->count; i++)
        schemas[i] = history->schemas[i];
    schemas[history->count] = schema;
    *history = (RowSchemaHistory){schemas, history->count + 1};
}

bool evolution_check_schema(Arena *arena, const TableSpec *spec, const Mapping *mapping, const RowSchema *row_schema,
                            int64_t registry_id, RowSchemaHistory *history, Error *error) {
    SchemaChange change = {spec, mapping, history, row_schema, registry_id};
    for (size_t i = 0; i < history->count; i++)
        if (has_same_record_name(&history->schemas[i], row_schema) && has_same_fields(&history->schemas[i], row_schema))
            return check_missing_fields(&change, error);
    if (!check_record_type(&change, error) || !check_condition_fields(&change, error) ||
        !check_missing_fields(&change, error) || !check_rename(&change, error))
        return false;
    append_schema(arena, &change, history);
    return true;
}

bool evolution_has_missing_fields(const Mapping *mapping, const RowSchemaHistory *history) {
    for (const MappedField *field = mapping->fields; field < mapping->fields + mapping->field_count; field++)
        if (field->column != NO_COLUMN && mapping_get_source_field(mapping, field->column) == field->name &&
            was_dropped(history, field->name))
            return true;
    return false;
}
