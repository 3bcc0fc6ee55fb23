/* Parses the command line, and formats the help text. */
#pragma once

#include "consumer/cli/command_table.h"

typedef struct {
    const Command *command; /* nullptr if none was named; with `help`, the first action of the command */
    const char *config_path;
    Invocation invocation; /* `config` is not set yet */
    ConfigOverrides overrides;
    const char *log_format;
    bool json_log, help, version;
} Arguments;

/* Returns $TIDEMARK_CONFIG, or else tidemark.yaml if it exists in the working directory, or else nullptr. */
const char *arguments_find_default_config(void);
/* `arguments` borrows from `arena` and `argv`. `default_config` may be nullptr. Errors are ERROR_CONFIG. */
[[nodiscard]] bool arguments_parse(Arena *arena, int argc, char *const *argv, const char *default_config,
                                   Arguments *arguments, Error *error);
/* Appends the help for `command` and all its actions, or the list of commands if `command` is nullptr. */
void arguments_print_help(Buffer *out, const Command *command);
/* Appends a usage line, such as "tidemark history CONFIG TABLE KEY... [OPTIONS]". */
void arguments_format_usage(Buffer *out, const Command *command);
