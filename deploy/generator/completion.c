#include "consumer/cli/help.h"
#include "deploy/generator/generator.h"

static void add_quoted(Buffer *out, const char *text) {
    buffer_add_byte(out, '\'');
    for (const char *character = text; *character; character++)
        if (*character == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_add_byte(out, (uint8_t)*character);
    buffer_add_byte(out, '\'');
}

static void format_options(Buffer *out, const Command *command) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (command_get_options(command) & (UINT64_C(1) << i))
            buffer_printf(out, "%s--%s", out->size ? " " : "", OPTIONS[i].name);
}

static void format_operands(Buffer *out, const Command *command) {
    buffer_printf(out, "%s%s", command->without_config ? "" : "CONFIG ", command->operands ? command->operands : "");
}

static void add_command_array(Buffer *out, const char *name,
                              void (*format_value)(Buffer *out, const Command *command)) {
    buffer_printf(out, "    local -A %s=(\n", name);
    for (const Command *command = COMMANDS; command->name; command++) {
        Buffer value = {};
        format_value(&value, command);
        buffer_add_text(out, "        ['");
        help_add_title(out, command);
        buffer_add_text(out, "']=");
        add_quoted(out, buffer_get_cstring(&value));
        buffer_add_byte(out, '\n');
        buffer_free(&value);
    }
    buffer_add_text(out, "    )\n");
}

void completion_add_tables(Buffer *out) {
    add_command_array(out, "command_options", format_options);
    add_command_array(out, "command_operands", format_operands);
    buffer_add_text(out, "    local -A option_values=(\n");
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (!OPTIONS[i].value)
            continue;
        buffer_printf(out, "        ['--%s']=", OPTIONS[i].name);
        add_quoted(out, OPTIONS[i].value);
        buffer_add_byte(out, '\n');
    }
    buffer_add_text(out, "    )\n");
}
