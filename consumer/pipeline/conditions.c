#include "consumer/pipeline/conditions.h"

#include <strings.h>

#include "scd/row_schema.h"
#include "scd/table/evolution.h"

const Condition *condition_get(const DimensionConfig *config, ConditionKind kind) {
    return kind == DELETED_WHEN    ? &config->deleted_when
           : kind == REJECTED_WHEN ? &config->rejected_when
                                   : &config->skipped_when;
}

/* A boolean is formatted as t or f, but a config may have true, yes or 1. */
static bool is_equal_boolean(const DimensionConfig *config, Arena *arena, const char *text, Value value) {
    Value expected;
    Error ignored;
    return value_convert(arena, (Type){.kind = TYPE_TEXT}, value_from_cstring(text), (Type){.kind = TYPE_BOOL},
                         &config->spec.parse_options, &expected, &ignored) &&
           *expected.data == *value.data;
}

static Bytes trim_spaces(Bytes text) {
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    while (text.size && *text.data == ' ')
        text = (Bytes){text.data + 1, text.size - 1};
    return text;
}

bool condition_matches(const DimensionConfig *config, ConditionKind kind, const Change *change, size_t field_index,
                       Arena *arena, Buffer *scratch) {
    const Condition *condition = condition_get(config, kind);
    /* A writer schema that predates the field of `deleted_when` cannot express a delete. */
    if (field_index == NO_COLUMN)
        return condition->is_null && !condition->value_count && kind != DELETED_WHEN;
    Value value = change->values[field_index];
    if (!condition->value_count)
        return (value.size == SIZE_NULL || value.size == SIZE_NULL_OR_UNCHANGED ||
                (change->row_schema->is_untyped && value.size == 0)) == condition->is_null;
    if (value.size < 0)
        return false;
    Type type = change->row_schema->fields[field_index].type;
    bool is_boolean = type.kind == TYPE_BOOL && !type.is_array;
    scratch->size = 0;
    value_format(scratch, type, value);
    Bytes text = trim_spaces((Bytes){(const uint8_t *)buffer_get_cstring(scratch), scratch->size});
    for (size_t i = 0; i < condition->value_count; i++) {
        const char *expected = condition->values[i];
        if (is_boolean
                ? is_equal_boolean(config, arena, expected, value)
                : strlen(expected) == text.size && strncasecmp(expected, (const char *)text.data, text.size) == 0)
            return true;
    }
    return false;
}

bool conditions_check_fields(const DimensionConfig *config, const RowSchema *row_schema, Arena *arena,
                             void (*warn)(const char *, const Error *), Error *error) {
    static const char *const SETTING_NAMES[CONDITION_COUNT] = {"deleted_when", "rejected_when", "skipped_when"};
    row_schema = evolution_apply_renames(arena, &config->spec, row_schema);
    for (size_t i = 0; i < config->spec.column_count; i++) {
        Error warning;
        const char *field = config->spec.columns[i].field;
        if (row_schema_find_field(row_schema, field) == NO_COLUMN &&
            !name_list_contains(config->spec.key_fields, config->spec.key_field_count, field) &&
            !row_schema_report_unknown_field(arena, row_schema, "columns", field, &warning))
            warn(config->spec.name, &warning);
    }
    for (ConditionKind i = 0; i < CONDITION_COUNT; i++) {
        const Condition *condition = condition_get(config, i);
        if (!condition->field || condition->is_optional ||
            row_schema_find_field(row_schema, condition->field) != NO_COLUMN)
            continue;
        (void)row_schema_report_unknown_field(arena, row_schema, SETTING_NAMES[i], condition->field, error);
        return fail_with_hint(error, "%s If only later records have it, add `optional: true` to `%s`.",
                              arena_printf(arena, "%s", error->hint), SETTING_NAMES[i]);
    }
    for (size_t i = 0; i < config->variable_count; i++)
        if (config->variables[i].field && row_schema_find_field(row_schema, config->variables[i].field) == NO_COLUMN)
            return row_schema_report_unknown_field(arena, row_schema, "variables", config->variables[i].field, error);
    return true;
}
