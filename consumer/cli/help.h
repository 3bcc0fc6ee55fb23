/* The parts of the help text that the man page and the bash completion also use. */
#pragma once

#include "consumer/cli/command_table.h"

/* Appends the command's name and its action, such as "rejects list". */
void help_add_title(Buffer *out, const Command *command);
/* Appends one indented line for each of the command's examples. */
void help_add_examples(Buffer *out, const Command *command);
