#include "base/terminal/text_table.h"

#include <assert.h>
#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "base/core/text.h"
#include "base/terminal/color.h"

struct TextTableCell {
    const char *text; /* nullptr marks the end of a row */
    bool is_right_aligned, is_bold;
};

static void add_cell(TextTable *table, const char *text, size_t length, bool is_right_aligned) {
    Buffer escaped = {};
    text_append_escaped(&escaped, text, length);
    const char *copy = arena_strndup(&table->arena, buffer_get_cstring(&escaped), escaped.size);
    arena_append(&table->arena, table->cells, table->cell_count, (TextTableCell){copy, is_right_aligned, false});
    buffer_free(&escaped);
}

void text_table_add_header(TextTable *table, const char *titles) {
    while (*titles) {
        bool is_right_aligned = *titles == '>';
        size_t length = strcspn(titles += is_right_aligned, "|");
        add_cell(table, titles, length, is_right_aligned);
        titles += length + (titles[length] == '|');
    }
    text_table_end_row(table);
}

void text_table_add_text(TextTable *table, const char *text) {
    add_cell(table, text ? text : "", text ? strlen(text) : 0, false);
}

void text_table_printf(TextTable *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Buffer text = {};
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    text_table_add_text(table, buffer_get_cstring(&text));
    buffer_free(&text);
}

void text_table_set_bold(TextTable *table) {
    assert(table->cell_count > 0);
    table->cells[table->cell_count - 1].is_bold = terminal_has_color(STDOUT_FILENO);
}

void text_table_end_row(TextTable *table) {
    arena_append(&table->arena, table->cells, table->cell_count, (TextTableCell){});
}

/* Returns the width in terminal columns. `text` is UTF-8 regardless of the user's locale. */
static int get_display_width(locale_t utf8, const char *text) {
    size_t size = strlen(text);
    wchar_t *wide_text = must_calloc(size + 1, sizeof *wide_text);
    locale_t previous_locale = uselocale(utf8);
    int width = mbstowcs(wide_text, text, size) == (size_t)-1 ? -1 : wcswidth(wide_text, size);
    uselocale(previous_locale);
    free(wide_text);
    return width < 0 ? (int)size : width;
}

void text_table_print(TextTable *table) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    struct {
        int width;
        bool is_right_aligned;
    } *columns = must_calloc(table->cell_count + 1, sizeof *columns);
    for (size_t i = 0, column = 0; i < table->cell_count; column = table->cells[i++].text ? column + 1 : 0) {
        int width = table->cells[i].text ? get_display_width(utf8, table->cells[i].text) : 0;
        columns[column].width = width > columns[column].width ? width : columns[column].width;
        columns[column].is_right_aligned |= table->cells[i].is_right_aligned;
    }
    int pending_spaces = 0; /* deferred until more text follows, so that no line has trailing spaces */
    for (size_t i = 0, column = 0; i < table->cell_count; column = table->cells[i++].text ? column + 1 : 0) {
        const TextTableCell *cell = &table->cells[i];
        if (!cell->text) {
            putchar('\n');
            pending_spaces = 0;
            continue;
        }
        int padding = columns[column].width - get_display_width(utf8, cell->text);
        int left_padding = columns[column].is_right_aligned ? padding : 0;
        pending_spaces += left_padding;
        if (cell->text[0]) {
            printf("%*s%s%s%s", pending_spaces, "", cell->is_bold ? "\033[1m" : "", cell->text,
                   cell->is_bold ? "\033[0m" : "");
            pending_spaces = 0;
        }
        pending_spaces += padding - left_padding + 2;
    }
    if (utf8)
        freelocale(utf8);
    free(columns);
    arena_free(&table->arena);
    *table = (TextTable){};
}
