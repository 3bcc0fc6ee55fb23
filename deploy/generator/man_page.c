#include "consumer/cli/arguments.h"
#include "consumer/cli/help.h"
#include "deploy/generator/generator.h"

/* Escapes the characters that roff would interpret, or replace with typographic ones that a shell does not accept. */
static void add_escaped(Buffer *out, const char *text) {
    static const char *const ESCAPES[UINT8_MAX + 1] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
                                                       ['"'] = "\\(dq", ['`'] = "\\(ga", ['^'] = "\\(ha",
                                                       ['~'] = "\\(ti"};
    for (const char *character = text; *character; character++) {
        if (*character == '.' && out->data[out->size - 1] == '\n')
            buffer_add_text(out, "\\&");
        if (ESCAPES[(uint8_t)*character])
            buffer_add_text(out, ESCAPES[(uint8_t)*character]);
        else
            buffer_add_byte(out, (uint8_t)*character);
    }
}

/* `prefix` and `suffix` are roff. */
static void add_enclosed(Buffer *out, const char *prefix, const char *text, const char *suffix) {
    buffer_add_text(out, prefix);
    add_escaped(out, text);
    buffer_add_text(out, suffix);
}

static void add_options(Buffer *out, uint64_t options) {
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (!(options & (UINT64_C(1) << i)))
            continue;
        add_enclosed(out, ".TP\n\\fB\\-\\-", OPTIONS[i].name, "\\fR");
        if (OPTIONS[i].value)
            add_enclosed(out, " \\fI", OPTIONS[i].value, "\\fR");
        add_enclosed(out, "\n", OPTIONS[i].help, ".\n");
    }
}

static void add_required_options(Buffer *out, uint64_t one_of) {
    const char *prefix = one_of & (one_of - 1) ? "It needs exactly one of \\fB\\-\\-" : "It needs \\fB\\-\\-";
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (one_of & (UINT64_C(1) << i)) {
            add_enclosed(out, prefix, OPTIONS[i].name, "\\fR");
            prefix = ", \\fB\\-\\-";
        }
    }
    if (one_of)
        buffer_add_text(out, ".\n");
}

static void add_command(Buffer *out, const Command *command) {
    Buffer usage = {}, examples = {};
    arguments_format_usage(&usage, command);
    help_add_examples(&examples, command);
    add_enclosed(out, ".SS \"", buffer_get_cstring(&usage), "\"\n");
    add_enclosed(out, "", command->summary, ".\n");
    add_required_options(out, command->one_of);
    add_options(out, command->options);
    add_enclosed(out, ".PP\n.EX\n", buffer_get_cstring(&examples), ".EE\n");
    buffer_free(&usage);
    buffer_free(&examples);
}

void man_page_add_sections(Buffer *out) {
    uint64_t implicit_options = 0, universal_options = UINT64_MAX;
    buffer_add_text(out, ".SH COMMANDS\n");
    for (const Command *command = COMMANDS; command->name; command++) {
        add_command(out, command);
        implicit_options |= command_get_options(command) & ~command->options;
        universal_options &= command_get_options(command);
    }
    buffer_add_text(out, ".SH COMMON OPTIONS\n");
    add_options(out, universal_options | OPTION_BIT(VERSION));
    buffer_add_text(out, ".PP\nCommands that read a config also take these:\n");
    add_options(out, implicit_options & ~universal_options);
}
