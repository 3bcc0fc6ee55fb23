#include "consumer/cli/help.h"
#include "consumer/cli/arguments.h"

constexpr size_t OPTION_WIDTH = 24;
constexpr size_t COMMAND_WIDTH = 20;

void help_add_title(Buffer *out, const Command *command) {
    buffer_printf(out, "%s%s%s", command->name, command->action ? " " : "", command->action ? command->action : "");
}

static void pad_to_width(Buffer *out, size_t start, size_t width) {
    do
        buffer_add_byte(out, ' ');
    while (out->size - start < width);
}

void arguments_format_usage(Buffer *out, const Command *command) {
    buffer_add_text(out, "tidemark ");
    help_add_title(out, command);
    buffer_printf(out, "%s%s%s [OPTIONS]", command->without_config ? "" : " CONFIG", command->operands ? " " : "",
                  command->operands ? command->operands : "");
}

static void add_overview(Buffer *out) {
    buffer_add_text(out, "tidemark keeps slowly changing dimensions in PostgreSQL up to date from Kafka, files and "
                         "queries.\n\nUsage: tidemark COMMAND CONFIG [OPTIONS]\n\nCommands:\n");
    for (const Command *command = COMMANDS; command->name; command++) {
        size_t start = out->size;
        buffer_add_text(out, "  ");
        help_add_title(out, command);
        pad_to_width(out, start, COMMAND_WIDTH + 1);
        buffer_printf(out, "%s\n", command->summary);
    }
    buffer_add_text(out, "\nSee tidemark COMMAND --help for options and examples, and tidemark --version.\n"
                         "Exit status: 0 done, 1 failed, 2 invalid usage or config, 3 done with new rejects.\n");
}

static void add_options(Buffer *out, uint64_t options) {
    buffer_add_text(out, "\nOptions:\n");
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (!(options & (UINT64_C(1) << i)))
            continue;
        size_t start = out->size;
        buffer_printf(out, "  --%s %s", OPTIONS[i].name, OPTIONS[i].value ? OPTIONS[i].value : "");
        pad_to_width(out, start, OPTION_WIDTH);
        buffer_printf(out, "%s\n", OPTIONS[i].help);
    }
}

void help_add_examples(Buffer *out, const Command *command) {
    for (const char *examples = command->examples; *examples;) {
        size_t length = strcspn(examples, "\n");
        buffer_printf(out, "  tidemark %.*s\n", (int)length, examples);
        examples += length + (examples[length] == '\n');
    }
}

static void add_command(Buffer *out, const Command *first) {
    const Command *end = first;
    uint64_t options = 0;
    buffer_add_text(out, "Usage:\n");
    for (; end->name && strcmp(end->name, first->name) == 0; end++) {
        buffer_add_text(out, "  ");
        arguments_format_usage(out, end);
        buffer_printf(out, "\n      %s.\n", end->summary);
        options |= command_get_options(end);
    }
    add_options(out, options);
    buffer_add_text(out, "\nExamples:\n");
    for (const Command *command = first; command < end; command++)
        help_add_examples(out, command);
}

void arguments_print_help(Buffer *out, const Command *command) {
    if (command)
        add_command(out, command);
    else
        add_overview(out);
    if (!command || !command->without_config)
        buffer_add_text(out, "\nCONFIG may be omitted if TIDEMARK_CONFIG is set or ./tidemark.yaml exists.\n");
}
