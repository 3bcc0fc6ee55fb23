#include "base/value/change.h"

bool row_schema_equal(const RowSchema *first, const RowSchema *second) {
    bool is_equal =
        first->field_count == second->field_count && first->is_untyped == second->is_untyped &&
        strcmp(first->record_name ? first->record_name : "", second->record_name ? second->record_name : "") == 0;
    for (size_t i = 0; is_equal && i < first->field_count; i++) {
        const Field *one = &first->fields[i], *other = &second->fields[i];
        is_equal = strcmp(one->name, other->name) == 0 && type_has_same_format(one->type, other->type) &&
                   one->type.modifier == other->type.modifier && one->is_always_null == other->is_always_null;
    }
    return is_equal;
}

const RowSchema *row_schema_copy(Arena *arena, const RowSchema *row_schema) {
    RowSchema *copy = arena_copy(arena, row_schema, sizeof *row_schema);
    Field *fields = arena_copy(arena, row_schema->fields, row_schema->field_count * sizeof *fields);
    copy->fields = fields;
    copy->record_name = row_schema->record_name ? arena_printf(arena, "%s", row_schema->record_name) : nullptr;
    for (Field *field = fields; field < fields + row_schema->field_count; field++) {
        const char **aliases = arena_array(arena, const char *, field->alias_count);
        for (size_t i = 0; i < field->alias_count; i++)
            aliases[i] = arena_printf(arena, "%s", field->aliases[i]);
        field->name = arena_printf(arena, "%s", field->name);
        field->aliases = aliases;
        if (field->default_value.data)
            field->default_value = value_copy(arena, field->default_value);
    }
    return copy;
}
