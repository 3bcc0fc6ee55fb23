#include "consumer/config/variables.h"

#include <strings.h>

#include "consumer/config/dimension.h"
#include "consumer/config/substitute.h"
#include "consumer/config/variable_value.h"

/* A $$ prefix on the name is optional, and does not cause parameter substitution. */
void read_variable_name(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *name = parameter_strip_prefix(node->text);
    if (name == node->text)
        name = read_nonempty_string(loader, option->name, node);
    if (name && (!name[0] || name[parameter_get_name_length(name)]))
        add_diagnostic(&loader->diagnostics, node->line,
                       "invalid variable name \"%s\": only letters, digits and _ are allowed", name);
    else if (name)
        ((VariableBuilder *)target)->config.name = name;
}

void read_initial_value(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    VariableBuilder *variable = target;
    if (!variable->config.is_integer) {
        read_date(loader, option->name, node, variable->parse_options, &variable->config.initial);
        return;
    }
    const char *text = read_nonempty_string(loader, option->name, node);
    Error error;
    if (text && !variable_parse(&variable->config, text, nullptr, &variable->config.initial, &error))
        loader_report_error(loader, node->line, option->name, &error);
}

void read_watermark(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    DimensionConfig *dimension = target;
    VariableBuilder watermark = {dimension->variables[0], &dimension->spec.parse_options};
    read_section(loader, option, node, &watermark);
    dimension->variables[0] = watermark.config;
}

void read_variables(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    DimensionConfig *dimension = target;
    if (node->is_null || !expect_kind(loader, option->name, node, NODE_MAP))
        return;
    for (size_t i = 0; i < node->count; i++) {
        const Entry *entry = &node->entries[i];
        VariableBuilder variable = {{.initial = INSTANT_NONE, .override = INSTANT_NONE},
                                    &dimension->spec.parse_options};
        read_variable_name(loader, option, entry->key, &variable);
        read_section(loader, option, entry->value, &variable);
        if (!variable.config.name)
            continue;
        for (size_t j = 0; j < dimension->variable_count; j++) {
            if (strcasecmp(dimension->variables[j].name, variable.config.name) != 0)
                continue;
            add_diagnostic(&loader->diagnostics, entry->key->line, "duplicate variable %s", variable.config.name);
            if (j == 0)
                diagnostic_set_hint(&loader->diagnostics, "That is the name of the watermark. Use the key `watermark` "
                                                          "to rename it or to set its initial value.");
        }
        arena_append(loader->arena, dimension->variables, dimension->variable_count, variable.config);
    }
}

void read_sql(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    DimensionBuilder *builder = target;
    if (!expect_kind(loader, option->name, node, NODE_SCALAR))
        return;
    builder->is_variable_in_sql = arena_array(loader->arena, bool, builder->config.variable_count);
    const char *sql = substitute_sql(loader, node, &builder->config, builder->is_variable_in_sql);
    if (sql && !sql[strspn(sql, " \t\r\n")])
        add_diagnostic(&loader->diagnostics, node->line, "sql has no value");
    builder->config.query.sql = sql;
}

void apply_variable_overrides(Loader *loader, DimensionBuilder *builder) {
    for (size_t i = 0; i < builder->config.variable_count; i++) {
        VariableConfig *variable = &builder->config.variables[i];
        const Parameter *parameter = parameters_find(&loader->parameters, variable->name, strlen(variable->name), true);
        Error error;
        if (!parameter || variable_parse(variable, parameter->value, builder->config.spec.parse_options.zone,
                                         &variable->override, &error))
            continue;
        loader->diagnostics.path = parameter->line ? loader->parameter_path : "--set";
        loader_report_error(loader, parameter->line, variable->name, &error);
        loader->diagnostics.path = loader->config->path;
    }
}
