#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/core/log.h"
#include "consumer/cli/arguments.h"
#include "consumer/cli/config_file.h"

/* The view shares everything but `dimensions` with `config`. */
static ExitStatus run_on_selection(const Command *command, Invocation invocation, Config *config) {
    Config view = *config;
    view.dimensions = arena_array(&config->arena, DimensionConfig, invocation.dimension_count);
    view.dimension_count = 0;
    for (size_t i = 0; i < invocation.dimension_count; i++) {
        Error error;
        const DimensionConfig *dimension = config_find_dimension(config, invocation.dimensions[i], &error);
        if (!dimension)
            return command_report_error(&error);
        bool is_repeated = false;
        for (size_t other = 0; other < view.dimension_count; other++)
            is_repeated |= config_is_same_table(&view.dimensions[other], dimension);
        if (!is_repeated)
            view.dimensions[view.dimension_count++] = *dimension;
    }
    invocation.config = &view;
    return command->function(&invocation);
}

static ExitStatus run_command(Arguments *arguments) {
    const Command *command = arguments->command;
    Invocation *invocation = &arguments->invocation;
    if (command->without_config)
        return command->function(invocation);
    arguments->overrides.runs_no_query = command->runs_no_query;
    invocation->config_path = arguments->config_path;
    invocation->overrides = &arguments->overrides;
    bool is_run = command->function == command_run;
    bool waits_for_topics = is_run && !invocation->once && !invocation->dry_run && !invocation->dimension_count;
    ExitStatus status;
    Config *config = config_file_load(invocation, waits_for_topics, &status);
    Error error;
    invocation->config = config;
    if (!config)
        return status;
    if (!config->dimension_count && !waits_for_topics && !config_find_dimension(config, nullptr, &error))
        status = command_report_error(&error);
    else if (invocation->dimension_count > 1 && !is_run)
        status = run_on_selection(command, *invocation, config);
    else
        status = command->function(invocation);
    config_free(config);
    return status;
}

static ExitStatus dispatch_arguments(Arguments *arguments) {
    if (arguments->version) {
        puts("tidemark " TIDEMARK_VERSION);
        return EXIT_DONE;
    }
    if (arguments->command && !arguments->help)
        return run_command(arguments);
    Buffer help = {0};
    arguments_print_help(&help, arguments->command);
    fputs(buffer_get_cstring(&help), arguments->help ? stdout : stderr);
    buffer_free(&help);
    return arguments->help ? EXIT_DONE : EXIT_USAGE;
}

int main(int argc, char **argv) {
    signal(SIGPIPE, SIG_IGN);
    Arena arena = {0};
    Arguments arguments;
    Error error;
    bool is_parsed = arguments_parse(&arena, argc, argv, arguments_find_default_config(), &arguments, &error);
    log_use_json(arguments.json_log);
    arguments.invocation.json_log = arguments.json_log;
    ExitStatus status = is_parsed ? dispatch_arguments(&arguments) : command_report_error(&error);
    arena_free(&arena);
    /* EPIPE is not an error, because a reader such as `head` may exit early. Other errors, such as a full disk, are. */
    if (fflush(stdout) != 0 && errno != EPIPE) {
        error_set(&error, ERROR_FATAL, "could not write to standard output: %s", strerror(errno));
        status = command_report_error(&error);
    }
    return (int)status;
}
