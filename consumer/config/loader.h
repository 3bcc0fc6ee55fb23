/* The state of loading one config, and the top-level steps. Private to this directory and its tests. */
#pragma once

#include "consumer/config/config.h"
#include "consumer/config/options.h"
#include "consumer/config/parameters.h"

struct Loader {
    Config *config;
    Arena *arena; /* &config->arena */
    Diagnostics diagnostics;
    const ConfigOverrides *overrides;
    Parameters parameters; /* those from --set, then those from the parameter file */
    const char *parameter_path;
    bool has_parameter_errors; /* the parameter file is invalid, so unset parameters are not reported as well */
    bool tolerates_unset_parameters;
    uint64_t substitution_digest; /* of the values that were substituted */
    const char **secrets;
    size_t secret_count;
};

/* The value of the `parameters` key. */
typedef struct {
    const char *file, *section;
} ParameterSource;

/* Creates loader->config with default values; the caller frees it with config_free. `overrides` may be nullptr. */
void loader_start(Loader *loader, const char *path, const ConfigOverrides *overrides);
/* Reads the YAML `text` into loader->config, which is valid only if loader->diagnostics stays empty. */
void loader_read(Loader *loader, Bytes text);
/* Calls loader_read on the contents of the file whose path was passed to loader_start. */
void loader_read_file(Loader *loader);
/* Records a text that must be masked in logs. Copies `secret`, which may be nullptr or empty. */
void loader_add_secret(Loader *loader, const char *secret);
/* Adds `error` as a diagnostic about the key `name`. */
void loader_report_error(Loader *loader, size_t line, const char *name, const Error *error);

OptionParser read_parameters; /* no target; loads the parameter file into loader->parameters */
