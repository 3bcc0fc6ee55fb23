#include "consumer/config/loader.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/core/text.h"
#include "consumer/config/keys.h"
#include "consumer/config/services.h"

constexpr int MAX_FILE_BYTES = 4 << 20;

/* Reads the file at diagnostics->path. */
[[nodiscard]] static bool read_file(Diagnostics *diagnostics, Buffer *text) {
    FILE *file = fopen(diagnostics->path, "rbe");
    if (file)
        text->size = fread(buffer_extend(text, MAX_FILE_BYTES + 1), 1, MAX_FILE_BYTES + 1, file);
    bool is_readable = file && !ferror(file);
    if (!is_readable)
        add_diagnostic(diagnostics, 0, "cannot read the file: %s", strerror(errno));
    else if (text->size > MAX_FILE_BYTES)
        add_diagnostic(diagnostics, 0, "the file is larger than %d MB", MAX_FILE_BYTES >> 20);
    if (file)
        fclose(file);
    return is_readable && text->size <= MAX_FILE_BYTES;
}

static void load_parameters(Loader *loader, ParameterSource source, size_t line) {
    if (loader->overrides->parameter_file)
        source.file = loader->overrides->parameter_file;
    if (loader->overrides->parameter_section)
        source.section = loader->overrides->parameter_section;
    if (!source.file) {
        if (source.section) {
            add_diagnostic(&loader->diagnostics, line, "a parameter section is specified without a parameter file");
            diagnostic_set_hint(&loader->diagnostics, "Specify the file with --parameters or parameters.file.");
        }
        return;
    }
    size_t previous_count = loader->diagnostics.total_count;
    Buffer text = {0};
    loader->diagnostics.path = loader->parameter_path = source.file;
    if (read_file(&loader->diagnostics, &text))
        parameters_parse(&loader->diagnostics, (Bytes){text.data, text.size}, source.section, &loader->parameters);
    loader->diagnostics.path = loader->config->path;
    loader->has_parameter_errors = loader->diagnostics.total_count > previous_count;
    buffer_free(&text);
}

void read_parameters(Loader *loader, const OptionDefinition *option, const Node *node, void *) {
    ParameterSource source = {0};
    read_section(loader, option, node, &source);
    load_parameters(loader, source, node->line);
}

static void check_kafka_is_configured(Loader *loader, const Node *root) {
    for (size_t i = 0; !node_get(root, "kafka") && i < loader->config->dimension_count; i++) {
        if (loader->config->dimensions[i].topic || loader->config->dimensions[i].topic_pattern) {
            const Node *item = node_to_list(loader, node_get(root, "dimensions"))->entries[i].value;
            add_diagnostic(&loader->diagnostics, node_get_line(item, "topic"),
                           "a topic needs the top-level key \"kafka\"");
            diagnostic_set_hint(&loader->diagnostics, "Add kafka: {bootstrap.servers: \"HOST:9092\"}.");
            return;
        }
    }
}

static void add_set_parameters(Loader *loader) {
    /* parameters_find returns the first match, so reverse order gives the last --set precedence. */
    for (size_t i = loader->overrides->set_count; i-- > 0;) {
        const Setting *set = &loader->overrides->set[i];
        arena_append(loader->arena, loader->parameters.items, loader->parameters.count,
                     (Parameter){.name = parameter_strip_prefix(set->name), .value = set->value});
    }
}

static void check_set_parameters_are_used(Loader *loader) {
    StringList variable_names = {0};
    for (size_t i = 0; i < loader->config->dimension_count; i++)
        for (size_t j = 0; j < loader->config->dimensions[i].variable_count; j++)
            arena_append(loader->arena, variable_names.items, variable_names.count,
                         loader->config->dimensions[i].variables[j].name);
    loader->diagnostics.path = "--set";
    for (size_t i = 0; i < loader->overrides->set_count; i++) {
        const Parameter *set = &loader->parameters.items[i];
        if (set->is_used)
            continue;
        add_diagnostic(&loader->diagnostics, 0, "%s has no variable or parameter %s", loader->config->path, set->name);
        const char *closest_match = text_find_closest_match(set->name, variable_names.items, variable_names.count);
        if (closest_match)
            diagnostic_set_hint(&loader->diagnostics, "Did you mean \"%s\"?", closest_match);
    }
    loader->diagnostics.path = loader->config->path;
}

void loader_start(Loader *loader, const char *path, const ConfigOverrides *overrides) {
    static const ConfigOverrides NO_OVERRIDES = {0};
    long processor_count = sysconf(_SC_NPROCESSORS_ONLN);
    Config *config = must_calloc(1, sizeof *config);
    *config = (Config){.batch = {.max_events = 25000, .max_bytes = 32 << 20, .max_wait_us = 20 * MILLISECOND},
                       .writer_count = processor_count < 2   ? 2
                                       : processor_count > 4 ? 4
                                                             : processor_count,
                       .memory_bytes = 512 << 20,
                       .http_host = "127.0.0.1"};
    config->path = arena_strndup(&config->arena, path, strlen(path));
    *loader = (Loader){.config = config,
                       .arena = &config->arena,
                       .diagnostics = {.arena = &config->arena, .path = config->path},
                       .overrides = overrides ? overrides : &NO_OVERRIDES};
}

void loader_read(Loader *loader, Bytes text) {
    const Node *root = document_parse(&loader->diagnostics, text);
    if (!root || !expect_kind(loader, "the config", root, NODE_MAP))
        return;
    add_set_parameters(loader);
    if (!node_get(root, "parameters"))
        load_parameters(loader, (ParameterSource){0}, 0);
    read_options(loader, "the config", CONFIG_KEYS, root, loader->config);
    for (const OptionDefinition *option = CONFIG_KEYS; option->name; option++)
        if (option->keys != DIMENSION_KEYS && option->read != read_parameters && node_get(root, option->name))
            loader->config->digest +=
                node_compute_digest(node_get(root, option->name)) * (uint64_t)(2 * (option - CONFIG_KEYS) + 1);
    check_registry(loader, node_get(root, "registry"));
    check_kafka_is_configured(loader, root);
    check_set_parameters_are_used(loader);
}

void loader_read_file(Loader *loader) {
    Buffer text = {0};
    if (read_file(&loader->diagnostics, &text))
        loader_read(loader, (Bytes){text.data, text.size});
    buffer_free(&text);
}

void loader_add_secret(Loader *loader, const char *secret) {
    if (secret && secret[0])
        arena_append(loader->arena, loader->secrets, loader->secret_count, arena_printf(loader->arena, "%s", secret));
}

void loader_report_error(Loader *loader, size_t line, const char *name, const Error *error) {
    add_diagnostic(&loader->diagnostics, line, "%s: %s", name, error->message);
    diagnostic_set_hint(&loader->diagnostics, "%s", error->hint);
}
