#include "scd/table/binding.h"

#include <strings.h>

Binding binding_make(Arena *arena, const Layout *layout, const RowSchema *row_schema) {
    const Mapping *mapping = &layout->mapping;
    Binding binding = {layout, row_schema, arena_array(arena, size_t, mapping->column_count),
                       arena_array(arena, bool, mapping->column_count),
                       arena_array(arena, bool, mapping->column_count)};
    for (size_t i = 0; i < mapping->column_count; i++)
        binding.field_indexes[i] = NO_COLUMN;
    for (size_t i = 0; i < row_schema->field_count; i++) {
        const MappedField *mapped_field = mapping_find_field(mapping, row_schema->fields[i].name);
        bool is_scalar_key =
            row_schema->field_count == 1 && !*row_schema->fields[i].name && mapping->key_column_count == 1;
        size_t column = is_scalar_key ? 0 : mapped_field ? mapped_field->column : NO_COLUMN;
        if (column == NO_COLUMN)
            continue;
        Type type = layout->fold_options.columns[column].type;
        const ColumnSpec *column_spec = spec_find_column(layout->spec, row_schema->fields[i].name);
        bool is_old_name = column_spec && strcasecmp(column_spec->field, row_schema->fields[i].name) != 0;
        if (is_old_name && binding.field_indexes[column] != NO_COLUMN)
            continue;
        binding.field_indexes[column] = i;
        binding.permits_rounding[column] = column_spec && column_spec->permits_rounding;
        binding.needs_no_conversion[column] = type_has_same_format(type, row_schema->fields[i].type) &&
                                              !type_has_limits(type) && !mapping->columns[column].is_masked;
    }
    return binding;
}

bool binding_has_key(const Binding *binding) {
    for (size_t i = 0; i < binding->layout->fold_options.key_column_count; i++)
        if (binding->field_indexes[i] == NO_COLUMN)
            return false;
    return true;
}

[[nodiscard]] static bool bind_column(const Binding *binding, Arena *arena, const Value *values, size_t column,
                                      Value *value, Error *error) {
    const Layout *layout = binding->layout;
    size_t field = binding->field_indexes[column];
    *value = field == NO_COLUMN ? NULL_VALUE : values[field];
    if (value->size == SIZE_NULL || (binding->needs_no_conversion[column] && value->size != SIZE_INVALID))
        return true;
    Type type = layout->fold_options.columns[column].type;
    if (layout->mapping.columns[column].is_masked && value->size != SIZE_INVALID) {
        *value = masker_apply(layout->masker, arena, binding->row_schema->fields[field].type, *value);
        return true;
    }
    bool is_empty_non_text = binding->row_schema->is_untyped && value->size == 0 &&
                             (type.is_array || (type.kind != TYPE_TEXT && type.kind != TYPE_CHAR));
    if (is_empty_non_text) {
        *value = NULL_VALUE;
        return true;
    }
    ParseOptions parse_options = *layout->fold_options.parse_options;
    parse_options.permits_rounding = binding->permits_rounding[column];
    if (value_convert(arena, binding->row_schema->fields[field].type, *value, type, &parse_options, value, error))
        return true;
    error->code = ERROR_CODE_INCOMPATIBLE_VALUE;
    error_set_default_hint(error, "Correct the value at its source, or alter the column to hold it.");
    return fail_with_context(error, "column \"%s\"", layout->columns[column]->name);
}

Value *binding_new_row(const Layout *layout, Arena *arena, size_t column_count) {
    Value *row = arena_alloc(arena, column_count * sizeof *row);
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++)
        row[i] = (Value){nullptr, SIZE_MISSING};
    return row;
}

bool binding_bind_key(const Binding *binding, Arena *arena, const Value *values, Value *row, Error *error) {
    for (size_t i = 0; i < binding->layout->fold_options.key_column_count; i++)
        if (row[i].size == SIZE_MISSING && binding->field_indexes[i] != NO_COLUMN &&
            !bind_column(binding, arena, values, i, &row[i], error))
            return false;
    return true;
}

bool binding_check_key(const Layout *layout, const Value *row, Error *error) {
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++) {
        if (row[i].size >= 0)
            continue;
        error_set(error, ERROR_RECORD, "the key field \"%s\" is %s", mapping_get_source_field(&layout->mapping, i),
                  row[i].size == SIZE_MISSING     ? "missing"
                  : row[i].size == SIZE_UNCHANGED ? "omitted as unchanged"
                                                  : "NULL");
        return fail_with_hint(error, "Every row needs a complete key. Check `key` in the config, and the source.");
    }
    return true;
}

bool binding_bind_values(const Binding *binding, Arena *arena, const Value *values, Value *row, Error *error) {
    const FoldOptions *options = &binding->layout->fold_options;
    for (size_t i = options->key_column_count; i < options->column_count; i++) {
        if (!bind_column(binding, arena, values, i, &row[i], error))
            return false;
        size_t field = binding->field_indexes[i];
        bool is_missing = field == NO_COLUMN && !column_is_derived(&options->columns[i]) && i != options->time_column;
        /* An empty string in a non-text column also becomes NULL, but never means "unchanged". */
        bool is_null =
            field == NO_COLUMN || values[field].size == SIZE_NULL || values[field].size == SIZE_NULL_OR_UNCHANGED;
        if (is_missing && binding->layout->spec->missing_field_strategy != MISSING_FIELD_NULL)
            row[i] = (Value){nullptr, SIZE_MISSING};
        else if (is_null && options->columns[i].is_partial)
            row[i] = UNCHANGED_VALUE;
    }
    return true;
}
