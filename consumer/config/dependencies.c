#include "consumer/config/dependencies.h"

#include <stdlib.h>

#include "consumer/config/names.h"

void read_lookups(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    TableSpec *spec = &((DimensionBuilder *)target)->config.spec;
    if (node->is_null || !expect_kind(loader, option->name, node, NODE_MAP))
        return;
    for (const Entry *entry = node->entries; entry < node->entries + node->count; entry++) {
        LookupSpec lookup = {};
        read_column_name(loader, option, entry->key, &lookup.column_name);
        read_section(loader, option, entry->value, &lookup);
        if (lookup.column_name && spec_find_lookup(spec, lookup.column_name))
            add_diagnostic(&loader->diagnostics, entry->key->line, "the lookup \"%s\" is listed twice",
                           lookup.column_name);
        else if (lookup.column_name && lookup.parent_name && lookup.key_field_count)
            arena_append(loader->arena, spec->lookups, spec->lookup_count, lookup);
    }
}

void read_lookup_key(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    LookupSpec *lookup = target;
    StringList fields = read_string_list(loader, option->name, node);
    lookup->key_fields = fields.items;
    lookup->key_field_count = fields.count;
}

void read_depends_on(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    DimensionConfig *dimension = target;
    StringList names =
        node->kind == NODE_LIST && !node->count ? (StringList){} : read_string_list(loader, option->name, node);
    dimension->dependency_names = names.items;
    dimension->dependency_name_count = names.count;
}

static const DimensionConfig *find_dimension(Loader *loader, const char *setting, const char *name, size_t line) {
    Error error;
    const DimensionConfig *dimension = config_find_dimension(loader->config, name, &error);
    if (!dimension)
        loader_report_error(loader, line, setting, &error);
    return dimension;
}

/* Whether `from` waits for `target`, directly or not. `is_visited` has a flag for each dimension. */
static bool visit_dependencies(const Config *config, const DimensionConfig *from, const DimensionConfig *target,
                               bool *is_visited) {
    if (is_visited[from - config->dimensions])
        return false;
    is_visited[from - config->dimensions] = true;
    for (size_t i = 0; i < from->dependency_count + from->spec.lookup_count; i++) {
        const DimensionConfig *next = i < from->dependency_count
                                          ? from->dependencies[i]
                                          : config_get_parent(&from->spec.lookups[i - from->dependency_count]);
        if (next && (next == target || visit_dependencies(config, next, target, is_visited)))
            return true;
    }
    return false;
}

static bool depends_on(const Config *config, const DimensionConfig *from, const DimensionConfig *target) {
    bool *is_visited = must_calloc(config->dimension_count, sizeof *is_visited);
    bool is_found = visit_dependencies(config, from, target, is_visited);
    free(is_visited);
    return is_found;
}

static void check_lookup(Loader *loader, const TableSpec *spec, const LookupSpec *lookup, size_t line) {
    const TableSpec *parent = lookup->parent;
    bool is_parent_dated = parent->scd_type != 2 || parent->history.names[ROLE_VALID_FROM];
    if (!parent->history.names[ROLE_SURROGATE_KEY])
        add_diagnostic(&loader->diagnostics, line, "the lookup \"%s\" needs history.surrogate_key in %s",
                       lookup->column_name, parent->name);
    if (!is_parent_dated && (lookup->as_of || spec->scd_type == 2))
        add_diagnostic(&loader->diagnostics, line,
                       "the lookup \"%s\" needs history.valid_from in %s, to find the version of a date",
                       lookup->column_name, parent->name);
    if (parent->key_field_count && parent->key_field_count != lookup->key_field_count)
        add_diagnostic(&loader->diagnostics, line,
                       "the key of the lookup \"%s\" has %zu fields, but the key of %s has %zu", lookup->column_name,
                       lookup->key_field_count, parent->name, parent->key_field_count);
}

static void link_dimension(Loader *loader, DimensionConfig *dimension, const Node *node) {
    TableSpec *spec = &dimension->spec;
    size_t line = node_get_line(node, "lookups");
    for (LookupSpec *lookup = spec->lookups; lookup < spec->lookups + spec->lookup_count; lookup++) {
        const DimensionConfig *parent = find_dimension(loader, "lookups", lookup->parent_name, line);
        lookup->parent = parent ? &parent->spec : nullptr;
        if (parent && parent->topic_pattern)
            add_diagnostic(&loader->diagnostics, line, "the parent of a lookup must be listed by name");
        if (parent)
            check_lookup(loader, spec, lookup, line);
    }
    if (spec->lookup_count && spec->scd_type == 2 && (!spec->history.names[ROLE_VALID_TO] || spec->uses_load_clock))
        add_diagnostic(&loader->diagnostics, line,
                       "a type 2 table with lookups needs history.valid_from, history.valid_to and effective: event");
    if (spec->has_unknown_member && !spec->history.names[ROLE_SURROGATE_KEY])
        add_diagnostic(&loader->diagnostics, node_get_line(node, "unknown_member"),
                       "unknown_member needs history.surrogate_key");
    for (size_t i = 0; i < dimension->dependency_name_count; i++) {
        const DimensionConfig *dependency =
            find_dimension(loader, "depends_on", dimension->dependency_names[i], node_get_line(node, "depends_on"));
        if (dependency)
            arena_append(loader->arena, dimension->dependencies, dimension->dependency_count, dependency);
    }
}

/* A query on the warehouse may read the tables of the dimensions above it, except for those that wait for it. */
static void add_default_dependencies(Loader *loader, DimensionConfig *dimension) {
    const Config *config = loader->config;
    if (dimension->source != SOURCE_QUERY || strcmp(dimension->query.conninfo, config->conninfo) != 0)
        return;
    for (const DimensionConfig *above = config->dimensions; above < dimension; above++)
        if (!depends_on(config, above, dimension))
            arena_append(loader->arena, dimension->dependencies, dimension->dependency_count, above);
}

void link_dimensions(Loader *loader, const Node *list) {
    Config *config = loader->config;
    for (size_t i = 0; i < config->dimension_count; i++)
        if (!config->dimensions[i].spec.table || !config->conninfo)
            return; /* that error is reported already */
    for (size_t i = 0; i < config->dimension_count; i++)
        link_dimension(loader, &config->dimensions[i], list->entries[i].value);
    for (size_t i = 0; i < config->dimension_count; i++) {
        DimensionConfig *dimension = &config->dimensions[i];
        const Node *node = list->entries[i].value;
        if (depends_on(config, dimension, dimension)) {
            add_diagnostic(&loader->diagnostics,
                           node_get_line(node, dimension->spec.lookup_count ? "lookups" : "depends_on"),
                           "%s is part of a cycle of `lookups` and `depends_on`", dimension->spec.name);
            return;
        }
        if (!node_get(node, "depends_on"))
            add_default_dependencies(loader, dimension);
    }
    /* A lookup's SQL depends on the settings of its parent, and of no further ancestor. */
    uint64_t *own_digests = arena_array(loader->arena, uint64_t, config->dimension_count);
    for (size_t i = 0; i < config->dimension_count; i++)
        own_digests[i] = config->dimensions[i].digest;
    for (DimensionConfig *child = config->dimensions; child < config->dimensions + config->dimension_count; child++)
        for (size_t i = 0; i < child->spec.lookup_count; i++)
            if (child->spec.lookups[i].parent)
                child->digest += own_digests[config_get_parent(&child->spec.lookups[i]) - config->dimensions];
}
