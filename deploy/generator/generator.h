/* Generates the man page and the bash completion from the command table, at build time. Each output is a template with
 * one placeholder line, which the functions below replace. */
#pragma once

#include "consumer/cli/command_table.h"

/* Appends the COMMANDS and COMMON OPTIONS sections, in roff. */
void man_page_add_sections(Buffer *out);
/* Appends the declarations of the bash arrays that completion.bash.in reads. */
void completion_add_tables(Buffer *out);
