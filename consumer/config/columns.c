#include "consumer/config/columns.h"

#include <ctype.h>

#include "consumer/config/names.h"

/* Generates `count` column names in the pattern prev_city, prev_city_2, prev_city_3. */
static void generate_previous_names(Loader *loader, ColumnBuilder *builder, size_t count, size_t line) {
    ColumnSpec *column = &builder->spec;
    char *base_name = arena_printf(loader->arena, "%s", column->name ? column->name : column->field);
    for (char *cursor = base_name; !column->name && *cursor; cursor++)
        *cursor = (char)(*cursor == '.' ? '_' : tolower((unsigned char)*cursor));
    for (size_t i = 1; i <= count; i++) {
        const char *name = i == 1 ? arena_printf(loader->arena, "%s%s", builder->previous_prefix, base_name)
                                  : arena_printf(loader->arena, "%s%s_%zu", builder->previous_prefix, base_name, i);
        if (!check_identifier(loader, line, name))
            return;
        arena_append(loader->arena, column->previous_names, column->previous_name_count, name);
    }
}

void read_previous_columns(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    ColumnBuilder *builder = target;
    const char *text = node->kind == NODE_SCALAR ? read_nonempty_string(loader, option->name, node) : "";
    if (!text)
        return;
    if (text[0] && !text[strspn(text, "-0123456789")]) {
        int64_t count = 0;
        read_int64(loader, option, node, &count);
        generate_previous_names(loader, builder, (size_t)count, node->line);
        return;
    }
    const Node *list = node_to_list(loader, node);
    if (list->count < (size_t)option->min || list->count > (size_t)option->max) {
        add_diagnostic(&loader->diagnostics, node->line, "previous must list from %d to %d column names",
                       (int)option->min, (int)option->max);
        return;
    }
    for (size_t i = 0; i < list->count; i++) {
        const char *name = nullptr;
        read_column_name(loader, option, list->entries[i].value, &name);
        if (name)
            arena_append(loader->arena, builder->spec.previous_names, builder->spec.previous_name_count, name);
    }
}

void read_columns(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    DimensionBuilder *builder = target;
    TableSpec *spec = &builder->config.spec;
    if (node->is_null || !expect_kind(loader, option->name, node, NODE_MAP))
        return;
    spec->columns = arena_array(loader->arena, ColumnSpec, node->count);
    builder->column_lines = arena_array(loader->arena, size_t, node->count);
    for (size_t i = 0; i < node->count; i++) {
        const Entry *entry = &node->entries[i];
        ColumnBuilder column = {
            {.field = read_nonempty_string(loader, "a field name", entry->key), .policy = POLICY_UNSET},
            spec->history.previous_prefix,
            &builder->config};
        if (!column.spec.field)
            continue;
        read_section(loader, option, entry->value, &column);
        if (column.spec.policy == POLICY_UNSET && column.spec.current_name)
            column.spec.policy = POLICY_HYBRID;
        else if (column.spec.policy == POLICY_UNSET && column.spec.previous_name_count)
            column.spec.policy = POLICY_PREVIOUS;
        builder->column_lines[spec->column_count] = entry->key->line;
        spec->columns[spec->column_count++] = column.spec;
    }
}
