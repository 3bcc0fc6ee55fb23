#include "consumer/config/config.h"

#include <stdlib.h>
#include <strings.h>

#include "base/core/log.h"
#include "consumer/config/loader.h"

Config *config_load(const char *path, const ConfigOverrides *overrides, Diagnostics *diagnostics) {
    Loader loader;
    loader_start(&loader, path, overrides);
    loader_read_file(&loader);
    for (size_t i = 0; i < loader.secret_count; i++)
        log_add_secret(loader.secrets[i]);
    if (loader.diagnostics.total_count == 0)
        return loader.config;
    diagnostics_copy(diagnostics, &loader.diagnostics);
    config_free(loader.config);
    return nullptr;
}

void config_free(Config *config) {
    for (size_t i = 0; config && i < config->regex_count; i++)
        regfree(config->regexes[i]);
    if (config)
        arena_free(&config->arena);
    free(config);
}

const DimensionConfig *config_find_dimension(const Config *config, const char *name, Error *error) {
    const DimensionConfig *found = nullptr;
    size_t match_count = 0;
    for (size_t i = 0; i < config->dimension_count; i++) {
        const TableSpec *spec = &config->dimensions[i].spec;
        if (name && strcmp(name, spec->name) == 0)
            return &config->dimensions[i];
        if (!name || strcasecmp(name, spec->name) == 0 || strcasecmp(name, spec->table) == 0) {
            found = &config->dimensions[i];
            match_count++;
        }
    }
    if (match_count == 1)
        return found;
    if (!config->dimension_count) {
        error_set(error, ERROR_CONFIG, "no topic matches a topic_pattern of %s", config->path);
        return nullptr;
    }
    if (name)
        error_set(error, ERROR_CONFIG, "%s has %s dimension \"%s\"", config->path, match_count ? "more than one" : "no",
                  name);
    else
        error_set(error, ERROR_CONFIG, "%s has several dimensions", config->path);
    Buffer names = {0};
    for (size_t i = 0; i < config->dimension_count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", config->dimensions[i].spec.name);
    error_set_hint(error, "%s one of: %s.", name ? "Use" : "Pass --dimension with", buffer_get_cstring(&names));
    buffer_free(&names);
    return nullptr;
}

const MetadataColumn *config_find_metadata_column(const DimensionConfig *dimension, const char *field) {
    for (size_t i = 0; i < dimension->metadata_column_count; i++)
        if (strcasecmp(dimension->metadata_columns[i].field, field) == 0)
            return &dimension->metadata_columns[i];
    return nullptr;
}

const char *config_find_topic_of_stream(const DimensionConfig *dimension, const char *stream) {
    Bytes name = {(const uint8_t *)stream, strcspn(stream, " ")};
    for (size_t i = 0; i < dimension->topic_count; i++)
        if (bytes_equal_cstring(name, dimension->topics[i]))
            return dimension->topics[i];
    return nullptr;
}

bool config_is_same_table(const DimensionConfig *first, const DimensionConfig *second) {
    const TableSpec *one = &first->spec, *other = &second->spec;
    return one->table && other->table && strcmp(one->table, other->table) == 0 &&
           strcmp(one->schema ? one->schema : "public", other->schema ? other->schema : "public") == 0;
}

const VariableConfig *config_find_referenced_variable(const DimensionConfig *dimension, const char *text) {
    size_t length = parameter_get_reference_length(text);
    for (size_t i = 0; length && i < dimension->variable_count; i++) {
        const VariableConfig *variable = &dimension->variables[i];
        if (strlen(variable->name) == length - 2 && strncasecmp(variable->name, text + 2, length - 2) == 0)
            return variable;
    }
    return nullptr;
}
