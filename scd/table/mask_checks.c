#include "scd/table/mask_checks.h"

#include <strings.h>

#include "base/core/text.h"
#include "scd/row_schema.h"
#include "scd/table/predicates.h"

/* A field may be missing because it appears only later, so only a similar name counts as a typo. */
[[nodiscard]] static bool check_spelling(Arena *scratch, const TableSpec *spec, const RowSchema *row_schema,
                                         const char *masked_field, Error *error) {
    const char **names = nullptr;
    size_t count = 0;
    for (const Field *field = row_schema->fields; field < row_schema->fields + row_schema->field_count; field++)
        if (!spec_find_column(spec, field->name))
            arena_append(scratch, names, count, field->name);
    const char *similar_name = text_find_closest_match(masked_field, names, count);
    if (!similar_name)
        return true;
    error_set(error, ERROR_CONFIG, "`columns` masks the field \"%s\", but the source has \"%s\"", masked_field,
              similar_name);
    return fail_with_hint(error, "Correct the name. If the fields are unrelated, list both under `columns`.");
}

[[nodiscard]] static bool check_containers(const TableSpec *spec, const Mapping *mapping, const char *masked_field,
                                           Error *error) {
    for (const MappedField *field = mapping->fields; field < mapping->fields + mapping->field_count; field++) {
        size_t length = strlen(field->name);
        if (field->column == NO_COLUMN || strncasecmp(masked_field, field->name, length) != 0 ||
            masked_field[length] != '.' || spec_masks_field(spec, field->name))
            continue;
        error_set(error, ERROR_CONFIG, "the masked field \"%s\" is part of \"%s\", which is stored unmasked",
                  masked_field, field->name);
        return fail_with_hint(error, "Set `columns: {%s: ignore}`, and list the nested fields to store.", field->name);
    }
    return true;
}

/* An Avro alias can link a masked name to a column that has no mask. */
[[nodiscard]] static bool check_alias(const Mapping *mapping, const Field *field, const char *masked_field,
                                      Error *error) {
    const MappedField *mapped_field = mapping_find_field(mapping, field->name);
    if (!mapped_field || mapped_field->column == NO_COLUMN || mapping->columns[mapped_field->column].is_masked)
        return true;
    const char *column = mapping->columns[mapped_field->column].name;
    error_set(error, ERROR_CONFIG, "the masked field \"%s\" has another name, whose column \"%s\" is not masked",
              masked_field, column);
    return fail_with_hint(error, "Set `mask` for both names of the field.");
}

bool mask_check_schema(Arena *scratch, const TableSpec *spec, const Mapping *mapping, const RowSchema *row_schema,
                       Error *error) {
    for (const ColumnSpec *column = spec->columns; column < spec->columns + spec->column_count; column++) {
        if (!column->is_masked)
            continue;
        size_t index = row_schema_find_field(row_schema, column->field);
        bool is_present = index != NO_COLUMN;
        if (is_present && !check_alias(mapping, &row_schema->fields[index], column->field, error))
            return false;
        if (is_present ? !row_schema->is_untyped && !check_containers(spec, mapping, column->field, error)
                       : !mapping_find_field(mapping, column->field) &&
                             !check_spelling(scratch, spec, row_schema, column->field, error))
            return false;
    }
    return true;
}

bool mask_check_column_type(const Layout *layout, const TableColumn *column, Error *error) {
    constexpr int32_t LENGTH_MODIFIER_OFFSET = 4;
    Type type = column->type;
    if (!type.is_array && type_kind_is_text(type.kind) &&
        (type.modifier <= 0 || type.modifier - LENGTH_MODIFIER_OFFSET >= MASK_LENGTH))
        return true;
    error_set(error, ERROR_FATAL, "the column \"%s\" is masked, but its type cannot hold %d characters", column->name,
              MASK_LENGTH);
    return fail_with_hint(error, "Remove its `type` from the config, or run: alter table %s alter column %s type text",
                          layout->catalog.quoted_name, column->quoted_name);
}

bool mask_check_stored_values(Db *db, Arena *scratch, const Layout *layout, size_t first_column, Error *error) {
    for (size_t i = first_column; layout->catalog.exists && i < layout->mapping.column_count; i++) {
        const TableColumn *column = layout->columns[i];
        if (!layout->mapping.columns[i].is_masked || column->is_planned)
            continue;
        SCOPED_RESULT row = db_query(db, error,
                                     arena_printf(scratch, "select from %s t where %s and t.%s::text !~ $1 limit 1",
                                                  layout->catalog.quoted_name,
                                                  predicate_build_known_member(scratch, layout), column->quoted_name),
                                     "^[0-9a-f]{64}$");
        if (!row)
            return false;
        if (!PQntuples(row))
            continue;
        error_set(error, ERROR_FATAL, "the column \"%s\" is masked, but the table has unmasked values in it",
                  column->name);
        return fail_with_hint(
            error, "Load the table once without `mask`, then add it and run `tidemark migrate`. For a key, run "
                   "`tidemark reset` to load the table again.");
    }
    return true;
}
