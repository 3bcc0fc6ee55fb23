#include "consumer/cli/arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/core/text.h"

/* Return values of getopt_long: one for any operand, and GETOPT_FIRST_OPTION + OptionId for an option. */
constexpr int GETOPT_OPERAND = 1;
constexpr int GETOPT_FIRST_OPTION = 256;

typedef struct {
    Arena *arena;
    Arguments *arguments;
    Error *error;
    uint64_t provided_options; /* a set of OPTION_BIT */
    Setting *set;
    const char **operands; /* those that have not been consumed yet */
    size_t operand_count;
} ArgumentParser;

const char *arguments_find_default_config(void) {
    const char *path = getenv("TIDEMARK_CONFIG");
    if (path && path[0])
        return path;
    return access("tidemark.yaml", F_OK) == 0 ? "tidemark.yaml" : nullptr;
}

static bool suggest_name(Error *error, const char *prefix, const char *argument, const char *const *names,
                         size_t count) {
    const char *closest_match = text_find_closest_match(argument, names, count);
    return closest_match ? fail_with_hint(error, "Did you mean %s%s?", prefix, closest_match)
                         : fail_with_hint(error, "See tidemark --help.");
}

static bool report_invalid_option(ArgumentParser *parser, const char *argument) {
    if (optopt >= GETOPT_FIRST_OPTION) {
        const Option *option = &OPTIONS[optopt - GETOPT_FIRST_OPTION];
        return fail(parser->error, ERROR_CONFIG, "--%s %s value", option->name, option->value ? "needs a" : "takes no");
    }
    if (optopt) {
        error_set(parser->error, ERROR_CONFIG, "unknown option -%c", optopt);
        return fail_with_hint(parser->error,
                              "Options have long names, such as --once. Put -- before a key that starts with -.");
    }
    const char *name = arena_strndup(parser->arena, argument + 2, strcspn(argument + 2, "=")), *names[OPTION_COUNT];
    for (size_t i = 0; i < OPTION_COUNT; i++)
        names[i] = OPTIONS[i].name;
    error_set(parser->error, ERROR_CONFIG, "unknown option --%s", name);
    return suggest_name(parser->error, "--", name, names, OPTION_COUNT);
}

[[nodiscard]] static bool parse_set_option(ArgumentParser *parser, const char *value) {
    size_t length = strcspn(value, "=");
    if (length == 0 || !value[length])
        return fail(parser->error, ERROR_CONFIG, "--set needs a value of the form NAME=VALUE");
    ConfigOverrides *overrides = &parser->arguments->overrides;
    arena_append(parser->arena, parser->set, overrides->set_count,
                 (Setting){arena_strndup(parser->arena, value, length), value + length + 1});
    overrides->set = parser->set;
    return true;
}

[[nodiscard]] static bool apply_option(ArgumentParser *parser, OptionId id, const char *value) {
    const Option *option = &OPTIONS[id];
    void *target = (char *)parser->arguments + option->offset;
    bool is_duplicate = parser->provided_options & (UINT64_C(1) << id);
    parser->provided_options |= UINT64_C(1) << id;
    if (!option->value) {
        *(bool *)target = true;
        return true;
    }
    if (!value || !value[0] || strncmp(value, "--", 2) == 0)
        return fail(parser->error, ERROR_CONFIG, "--%s needs a value", option->name);
    if (id == OPTION_SET)
        return parse_set_option(parser, value);
    Invocation *invocation = &parser->arguments->invocation;
    if (id == OPTION_DIMENSION) {
        arena_append(parser->arena, invocation->dimensions, invocation->dimension_count, value);
        invocation->dimension = is_duplicate ? nullptr : value;
        return true;
    }
    if (is_duplicate)
        return fail(parser->error, ERROR_CONFIG, "--%s is specified more than once", option->name);
    *(const char **)target = value;
    return true;
}

[[nodiscard]] static bool read_options(ArgumentParser *parser, int argc, char *const *argv) {
    struct option options[OPTION_COUNT + 1] = {0};
    for (int i = 0; i < OPTION_COUNT; i++)
        options[i] = (struct option){OPTIONS[i].name, OPTIONS[i].value ? required_argument : no_argument, nullptr,
                                     GETOPT_FIRST_OPTION + i};
    optind = 0; /* resets getopt's internal state */
    for (int found; (found = getopt_long(argc, argv, "-:h", options, nullptr)) != -1;) {
        if (found == GETOPT_OPERAND)
            arena_append(parser->arena, parser->operands, parser->operand_count, optarg);
        else if (found == '?' || found == ':')
            return report_invalid_option(parser, argv[optind - 1]);
        else if (!apply_option(parser, found == 'h' ? OPTION_HELP : (OptionId)(found - GETOPT_FIRST_OPTION), optarg))
            return false;
    }
    for (int i = optind; i < argc; i++)
        arena_append(parser->arena, parser->operands, parser->operand_count, argv[i]);
    return true;
}

static const char *pop_operand(ArgumentParser *parser) {
    if (parser->operand_count == 0)
        return nullptr;
    parser->operand_count--;
    return *parser->operands++;
}

[[nodiscard]] static bool find_action(ArgumentParser *parser, const Command *first) {
    const char *argument = pop_operand(parser), *actions = "";
    for (const Command *command = first; command->name && strcmp(command->name, first->name) == 0; command++) {
        if (argument && strcmp(command->action, argument) == 0) {
            parser->arguments->command = command;
            return true;
        }
        actions = arena_printf(parser->arena, "%s%s%s", actions, actions[0] ? ", " : "", command->action);
    }
    if (argument)
        error_set(parser->error, ERROR_CONFIG, "%s has no action \"%s\"", first->name, argument);
    else
        error_set(parser->error, ERROR_CONFIG, "%s needs an action", first->name);
    return fail_with_hint(parser->error, "The action follows the command, and is one of: %s.", actions);
}

[[nodiscard]] static bool find_command(ArgumentParser *parser, const char *argument) {
    const char **names = nullptr;
    size_t count = 0;
    for (const Command *command = COMMANDS; command->name; command++) {
        if (strcmp(command->name, argument) == 0) {
            parser->arguments->command = command;
            return !command->action || parser->arguments->help || find_action(parser, command);
        }
        if (count == 0 || strcmp(names[count - 1], command->name) != 0)
            arena_append(parser->arena, names, count, command->name);
    }
    error_set(parser->error, ERROR_CONFIG, "unknown command \"%s\"", argument);
    return suggest_name(parser->error, "tidemark ", argument, names, count);
}

static bool fail_with_usage_hint(ArgumentParser *parser) {
    Buffer usage = {0};
    arguments_format_usage(&usage, parser->arguments->command);
    error_set_hint(parser->error, "Usage: %s. See --help for details.", buffer_get_cstring(&usage));
    buffer_free(&usage);
    return false;
}

[[nodiscard]] static bool check_integer_option(ArgumentParser *parser, const char *option, const char *text,
                                               long long min) {
    if (!text)
        return true;
    long long number = strtoll(text, nullptr, 10);
    if (text[strspn(text, "0123456789")] || number < min || number > INT32_MAX)
        return fail(parser->error, ERROR_CONFIG, "--%s must be an integer from %lld to %d, not \"%s\"", option, min,
                    INT32_MAX, text);
    return true;
}

[[nodiscard]] static bool check_options(ArgumentParser *parser, const Command *command) {
    const char *required_names = "";
    for (int i = 0; i < OPTION_COUNT; i++) {
        uint64_t bit = UINT64_C(1) << i;
        if (parser->provided_options & bit & ~command_get_options(command)) {
            error_set(parser->error, ERROR_CONFIG, "%s does not take --%s", command->name, OPTIONS[i].name);
            return fail_with_hint(parser->error, "See tidemark %s --help.", command->name);
        }
        if (command->one_of & bit)
            required_names =
                arena_printf(parser->arena, "%s%s--%s", required_names, required_names[0] ? ", " : "", OPTIONS[i].name);
    }
    if (command->one_of && __builtin_popcountll(parser->provided_options & command->one_of) != 1) {
        error_set(parser->error, ERROR_CONFIG, "%s needs %s%s", command->name,
                  strchr(required_names, ',') ? "exactly one of " : "", required_names);
        return fail_with_hint(parser->error, "See tidemark %s --help.", command->name);
    }
    const Invocation *invocation = &parser->arguments->invocation;
    return check_integer_option(parser, "limit", invocation->limit, 1) &&
           check_integer_option(parser, "partition", invocation->partition, 0);
}

static bool has_yaml_extension(const char *argument) {
    const char *suffix = strrchr(argument, '.');
    return suffix && (strcasecmp(suffix, ".yaml") == 0 || strcasecmp(suffix, ".yml") == 0);
}

[[nodiscard]] static bool assign_operands(ArgumentParser *parser, const Command *command, const char *default_config) {
    Arguments *arguments = parser->arguments;
    if (!command->without_config) {
        /* If the command takes no other operands, the first operand can only be the config. */
        bool has_config_operand = parser->operand_count && (!default_config || command->max_operands == 0 ||
                                                            has_yaml_extension(parser->operands[0]));
        arguments->config_path = has_config_operand ? pop_operand(parser) : default_config;
        if (!arguments->config_path) {
            error_set(parser->error, ERROR_CONFIG, "%s needs a config", command->name);
            return fail_with_hint(
                parser->error, "Pass its path, set TIDEMARK_CONFIG, or run tidemark init to generate tidemark.yaml.");
        }
    }
    if (parser->operand_count < command->min_operands || parser->operand_count > command->max_operands) {
        error_set(parser->error, ERROR_CONFIG, "too %s arguments for %s",
                  parser->operand_count < command->min_operands ? "few" : "many", command->name);
        return fail_with_usage_hint(parser);
    }
    arguments->invocation.arguments = parser->operands;
    arguments->invocation.argument_count = parser->operand_count;
    return true;
}

bool arguments_parse(Arena *arena, int argc, char *const *argv, const char *default_config, Arguments *arguments,
                     Error *error) {
    *arguments = (Arguments){0};
    ArgumentParser parser = {.arena = arena, .arguments = arguments, .error = error};
    if (!read_options(&parser, argc, argv))
        return false;
    arguments->json_log = arguments->log_format && strcasecmp(arguments->log_format, "json") == 0;
    if (arguments->log_format && !arguments->json_log && strcasecmp(arguments->log_format, "text") != 0)
        return fail(error, ERROR_CONFIG, "--log-format must be text or json, not \"%s\"", arguments->log_format);
    const char *argument = pop_operand(&parser);
    if (argument && strcmp(argument, "help") == 0) {
        arguments->help = true;
        argument = pop_operand(&parser);
    }
    arguments->version |= argument && strcmp(argument, "version") == 0;
    if (arguments->version || !argument)
        return true;
    if (!find_command(&parser, argument))
        return false;
    return arguments->help ||
           (check_options(&parser, arguments->command) && assign_operands(&parser, arguments->command, default_config));
}
