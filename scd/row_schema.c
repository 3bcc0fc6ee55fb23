#include "scd/row_schema.h"

#include <strings.h>

#include "base/core/text.h"

bool name_list_contains(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(names[i], name) == 0)
            return true;
    return false;
}

size_t row_schema_find_field(const RowSchema *row_schema, const char *name) {
    size_t alias_index = SIZE_MAX, case_insensitive_index = SIZE_MAX;
    for (size_t i = 0; i < row_schema->field_count; i++) {
        if (strcmp(row_schema->fields[i].name, name) == 0)
            return i;
        if (case_insensitive_index == SIZE_MAX && strcasecmp(row_schema->fields[i].name, name) == 0)
            case_insensitive_index = i;
        if (name_list_contains(row_schema->fields[i].aliases, row_schema->fields[i].alias_count, name))
            alias_index = i;
    }
    return case_insensitive_index != SIZE_MAX ? case_insensitive_index : alias_index;
}

bool row_schema_report_unknown_field(Arena *arena, const RowSchema *row_schema, const char *setting, const char *name,
                                     Error *error) {
    const char **names = arena_array(arena, const char *, row_schema->field_count);
    Buffer field_list = {};
    for (size_t i = 0; i < row_schema->field_count; i++) {
        names[i] = row_schema->fields[i].name;
        buffer_printf(&field_list, "%s%s", i ? ", " : "", names[i]);
    }
    const char *closest = text_find_closest_match(name, names, row_schema->field_count);
    error_set(error, ERROR_CONFIG, "`%s` names the field \"%s\", which the source does not have", setting, name);
    if (closest)
        error_set_hint(error, "Did you mean \"%s\"?", closest);
    else
        error_set_hint(error, "The source's fields are: %s.", buffer_get_cstring(&field_list));
    buffer_free(&field_list);
    return false;
}
