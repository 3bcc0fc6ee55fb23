/* The parsed command line, and the function that implements each command. */
#pragma once

#include "consumer/config/config.h"

typedef enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_REJECTS = 3 } ExitStatus;

/* Options that a command does not take are zero. */
typedef struct {
    const Config *config; /* nullptr for commands that take no config */
    const char *config_path;
    const ConfigOverrides *overrides;
    const char **arguments; /* those after the command, its action and the config */
    size_t argument_count;
    /* --dimension. If it is repeated, `dimension` is nullptr, and `config` has only those dimensions, except for `run`.
     */
    const char *dimension, **dimensions;
    size_t dimension_count;
    bool json;
    bool json_log; /* --log-format json */
    bool yes;      /* do not ask before destroying data */
    bool once, dry_run, allow_deletes, refresh_schemas;
    bool keep_rows;      /* reset */
    bool all;            /* rejects replay, rejects discard */
    bool offline;        /* check */
    bool repair;         /* verify */
    const char *columns; /* erase */
    const char *as_of, *before, *known_at;
    const char *limit, *partition;                      /* validated integers: at least 1, and at least 0 */
    const char *schema, *key_schema;                    /* produce */
    const char *topic, *file, *table, *from_table;      /* init */
    const char *postgres, *brokers, *registry, *output; /* init */
    const char *odbc, *fields, *fixed_width, *encoding; /* init */
    Setting *kafka_properties;                          /* init --kafka */
    size_t kafka_property_count;
} Invocation;

/* Logs the error and returns the status for its kind. */
ExitStatus command_report_error(const Error *error);
/* Succeeds with --yes, and otherwise prompts. Fails if there is no terminal. */
[[nodiscard]]
bool command_confirm(const Invocation *invocation, const char *question, Error *error);

ExitStatus command_run(const Invocation *invocation);
ExitStatus command_produce(const Invocation *invocation);
ExitStatus command_check(const Invocation *invocation);
ExitStatus command_init(const Invocation *invocation);
ExitStatus command_status(const Invocation *invocation);
ExitStatus command_history(const Invocation *invocation);
ExitStatus command_verify(const Invocation *invocation);
ExitStatus command_rejects_list(const Invocation *invocation);
ExitStatus command_rejects_show(const Invocation *invocation);
ExitStatus command_rejects_replay(const Invocation *invocation);
ExitStatus command_rejects_discard(const Invocation *invocation);
ExitStatus command_variables_list(const Invocation *invocation);
ExitStatus command_variables_set(const Invocation *invocation);
ExitStatus command_variables_reset(const Invocation *invocation);
ExitStatus command_offsets_show(const Invocation *invocation);
ExitStatus command_offsets_set(const Invocation *invocation);
ExitStatus command_reset(const Invocation *invocation);
ExitStatus command_prune(const Invocation *invocation);
ExitStatus command_erase(const Invocation *invocation);
ExitStatus command_migrate(const Invocation *invocation);
