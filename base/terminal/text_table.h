/* A table with aligned columns, for standard output. Control characters in its cells are escaped. */
#pragma once

#include "base/core/memory.h"

typedef struct TextTableCell TextTableCell;

/* Zero-initialize it, add cells row by row, and print it. */
typedef struct {
    Arena arena;
    TextTableCell *cells;
    size_t cell_count;
} TextTable;

/* Adds a row from `titles`, which are separated by "|". A title that starts with ">" right-aligns its column. */
void text_table_add_header(TextTable *table, const char *titles);
/* Adds a cell, which is empty if `text` is nullptr. */
void text_table_add_text(TextTable *table, const char *text);
void text_table_printf(TextTable *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* Makes the last cell bold on a terminal, unless NO_COLOR is set. */
void text_table_set_bold(TextTable *table);
void text_table_end_row(TextTable *table);
/* Prints the table, frees its memory and leaves it empty. */
void text_table_print(TextTable *table);
