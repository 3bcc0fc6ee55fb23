/* The tables of commands and options, from which both the argument parser and the help text are driven. */
#pragma once

#include "consumer/cli/commands/command.h"

typedef enum {
    OPTION_ONCE,
    OPTION_DRY_RUN,
    OPTION_ALLOW_DELETES,
    OPTION_REFRESH_SCHEMAS,
    OPTION_SCHEMA,
    OPTION_KEY_SCHEMA,
    OPTION_OFFLINE,
    OPTION_TOPIC,
    OPTION_FILE,
    OPTION_FROM_TABLE,
    OPTION_TABLE,
    OPTION_FIELDS,
    OPTION_FIXED_WIDTH,
    OPTION_ENCODING,
    OPTION_ODBC,
    OPTION_POSTGRES,
    OPTION_BROKERS,
    OPTION_KAFKA,
    OPTION_REGISTRY,
    OPTION_OUTPUT,
    OPTION_BEFORE,
    OPTION_AS_OF,
    OPTION_KNOWN_AT,
    OPTION_COLUMNS,
    OPTION_REPAIR,
    OPTION_ALL,
    OPTION_KEEP_ROWS,
    OPTION_PARTITION,
    OPTION_LIMIT,
    OPTION_DIMENSION,
    OPTION_JSON,
    OPTION_YES,
    OPTION_SET,
    OPTION_PARAMETERS,
    OPTION_SECTION,
    OPTION_LOG_FORMAT,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
} OptionId;

#define OPTION_BIT(name) (UINT64_C(1) << OPTION_##name)
constexpr size_t UNLIMITED_OPERANDS = SIZE_MAX;

typedef struct {
    const char *name;
    const char *value; /* the value's placeholder in the help text; nullptr for a flag */
    size_t offset;     /* the offset in Arguments of a bool (for a flag) or a string */
    const char *help;
} Option;

typedef struct {
    const char *name;
    const char *action; /* nullptr if the command has no actions; the actions of a command are adjacent in COMMANDS */
    ExitStatus (*function)(const Invocation *invocation);
    const char *operands;              /* the operands after CONFIG, for the usage line */
    size_t min_operands, max_operands; /* excluding CONFIG */
    uint64_t options;                  /* a set of OPTION_BIT */
    uint64_t one_of;                   /* if not 0, exactly one of these options is required */
    bool without_config;
    bool runs_no_query; /* so it does not need the parameters of a query's SQL */
    const char *summary;
    const char *examples; /* separated by newlines */
} Command;

extern const Option OPTIONS[OPTION_COUNT];
/* Ends with a nullptr name. */
extern const Command COMMANDS[];

/* Returns command->options together with the common options that apply to the command. */
uint64_t command_get_options(const Command *command);
