#include "codecs/file/csv_row.h"

#include <assert.h>

constexpr size_t PARSER_BLOCK_BYTES = 64 << 10;

static int is_padding(unsigned char byte) {
    return byte == ' ';
}

static int is_never_padding(unsigned char) {
    return false;
}

void csv_splitter_set_dialect(CsvSplitter *splitter, CsvDialect dialect) {
    splitter->dialect = dialect;
    csv_free(&splitter->parser);
    csv_init(&splitter->parser, 0);
    csv_set_delim(&splitter->parser, (unsigned char)dialect.delimiter);

    csv_set_space_func(&splitter->parser, dialect.is_padded ? is_padding : is_never_padding);
    csv_set_realloc_func(&splitter->parser, must_realloc);
    csv_set_blk_size(&splitter->parser, PARSER_BLOCK_BYTES);
}

void csv_splitter_close(CsvSplitter *splitter) {
    csv_free(&splitter->parser);
}

static void add_field(CsvRow *row, const uint8_t *data, size_t size) {
    if (row->count < MAX_FILE_COLUMNS)
        row->fields[row->count] = (CsvField){.text = {data, size}};
    row->count++;
}

/* The fast path for rows without quotes or escapes, whose fields need no copy. */
static void split_unquoted(CsvRow *row, const uint8_t *next, const uint8_t *end, char delimiter) {
    for (const uint8_t *field_end; (field_end = memchr(next, delimiter, (size_t)(end - next))); next = field_end + 1)
        add_field(row, next, (size_t)(field_end - next));
    add_field(row, next, (size_t)(end - next));
}

static void handle_field(void *data, size_t size, void *context) {
    CsvSplitter *splitter = context;
    bool is_stored = splitter->row.count < MAX_FILE_COLUMNS;
    add_field(&splitter->row, is_stored ? arena_copy(splitter->arena, data, size) : nullptr, size);
}

static void handle_row_end(int, void *context) {
    ((CsvSplitter *)context)->is_row_complete = true;
}

static size_t skip_padding(const CsvSplitter *splitter, size_t offset) {
    while (splitter->dialect.is_padded && offset < splitter->row.end && is_padding(splitter->input->text.data[offset]))
        offset++;
    return offset;
}

static size_t count_quotes(Bytes text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '"';
    return count;
}

/* libcsv does not report which fields were quoted, and its strict mode also rejects an unquoted 5". Aligning the fields
 * with the input determines both: a well-formed field occupies exactly the bytes of its re-encoding. Returns false if
 * the row is malformed. */
static bool mark_quoted_fields(CsvSplitter *splitter) {
    CsvRow *row = &splitter->row;
    const uint8_t *text = splitter->input->text.data;
    size_t offset = row->start;
    for (size_t i = 0; i < row->count && i < MAX_FILE_COLUMNS; i++) {
        CsvField *field = &row->fields[i];
        offset = skip_padding(splitter, offset);
        field->is_quoted = offset < row->end && text[offset] == '"';
        offset += field->text.size + (field->is_quoted ? 2 + count_quotes(field->text) : 0);
        if (offset > row->end || (field->is_quoted && text[offset - 1] != '"'))
            return false;
        offset = skip_padding(splitter, offset);
        if (i + 1 == row->count ? offset != row->end : text[offset] != (uint8_t)splitter->dialect.delimiter)
            return false;
        offset++;
    }
    return true;
}

static bool report_unterminated_quote(Error *error) {
    error_set(error, ERROR_FATAL, "a quote opens a field and is never closed");
    return fail_with_hint(error, "Close it. Inside a quoted field, write a quote twice. For other dialects, set `csv: "
                                 "{quote: none}` or `csv: {escape: backslash}`.");
}

static bool append_next_line(CsvSplitter *splitter, Error *error) {
    CsvRow *row = &splitter->row;
    size_t limit = row->start + splitter->dialect.max_row_bytes;
    TextLine line;
    if (!text_input_read_line(splitter->input, row->next, limit, &line, error))
        return false;
    row->end = line.end;
    row->next = line.next;
    row->line_count++;
    if (line.end <= limit)
        return true;
    error_set(error, ERROR_FATAL, "the row is longer than %zu MB", splitter->dialect.max_row_bytes >> 20);
    return fail_with_hint(error, "Look for a quote that is not closed.");
}

static bool split_with_libcsv(CsvSplitter *splitter, Error *error) {
    CsvRow *row = &splitter->row;
    assert(splitter->dialect.quote != CSV_QUOTE_NONE);
    splitter->is_row_complete = false;
    for (size_t line_start = row->start;;) {
        bool is_last_line = row->next == row->end;
        csv_parse(&splitter->parser, splitter->input->text.data + line_start, row->next - line_start, handle_field,
                  handle_row_end, splitter);
        if (is_last_line)
            csv_parse(&splitter->parser, "\n", 1, handle_field, handle_row_end, splitter);
        if (splitter->is_row_complete)
            break;
        if (is_last_line)
            return report_unterminated_quote(error);
        line_start = row->next;
        if (!append_next_line(splitter, error))
            return false;
    }
    row->has_unescaped_quote = !mark_quoted_fields(splitter);
    /* If the row spans several lines, the unescaped quote has most likely merged valid rows into it. */
    return !row->has_unescaped_quote || row->line_count == 1 || report_unterminated_quote(error);
}

static uint8_t unescape_character(uint8_t character) {
    static const char ESCAPES[] = "0bnrtZ", CHARACTERS[] = "\0\b\n\r\t\x1a";
    const char *escape = character ? strchr(ESCAPES, character) : nullptr;
    return escape ? (uint8_t)CHARACTERS[escape - ESCAPES] : character;
}

/* Reads one field into `text`, and advances `offset` to the byte after it. A quote or an escape can continue the field
 * on the next line. */
static bool read_custom_field(CsvSplitter *splitter, size_t *offset, Buffer *text, bool *is_quoted, Error *error) {
    CsvRow *row = &splitter->row;
    const Buffer *input = &splitter->input->text;
    *is_quoted = splitter->dialect.quote != CSV_QUOTE_NONE && *offset < row->end && input->data[*offset] == '"';
    *offset += *is_quoted;
    for (bool is_in_quotes = *is_quoted, is_escaped = false;;) {
        if (*offset == row->end) {
            if (!is_in_quotes && !is_escaped)
                return true;
            if (row->next == row->end) {
                row->has_unescaped_quote = true;
                return !is_in_quotes || report_unterminated_quote(error);
            }
            buffer_add(text, input->data + row->end, row->next - row->end);
            *offset = row->next;
            is_escaped = false;
            if (!append_next_line(splitter, error))
                return false;
            continue;
        }

        if (!is_escaped && !is_in_quotes) {
            size_t padding_end = skip_padding(splitter, *offset);
            if (padding_end == row->end || input->data[padding_end] == (uint8_t)splitter->dialect.delimiter) {
                *offset = padding_end;
                return true;
            }
            /* Spaces inside the value are part of it. */
            buffer_add(text, input->data + *offset, padding_end - *offset);
            *offset = padding_end;
        }
        uint8_t character = input->data[(*offset)++];
        row->has_unescaped_quote |= *is_quoted && !is_in_quotes;
        bool is_quote = !is_escaped && is_in_quotes && character == '"';
        bool is_doubled_quote = is_quote && *offset < row->end && input->data[*offset] == '"';
        *offset += is_doubled_quote;
        is_in_quotes &= !is_quote || is_doubled_quote;
        bool starts_escape = !is_escaped && character == '\\' && splitter->dialect.has_backslash_escapes;
        if (is_doubled_quote || (!is_quote && !starts_escape))
            buffer_add_byte(text, is_escaped ? unescape_character(character) : character);
        is_escaped = starts_escape;
    }
}

/* For the dialects that libcsv cannot parse: backslash escapes, and no quote character. */
static bool split_custom_dialect(CsvSplitter *splitter, Error *error) {
    CsvRow *row = &splitter->row;
    Buffer text = {};
    bool ok = true, is_quoted;
    for (size_t offset = row->start; ok && offset <= row->end; offset++) {
        size_t start = offset = skip_padding(splitter, offset);
        text.size = 0;
        ok = read_custom_field(splitter, &offset, &text, &is_quoted, error);
        handle_field(text.data, text.size, splitter);
        if (row->count > MAX_FILE_COLUMNS)
            continue;
        row->fields[row->count - 1].is_quoted = is_quoted;
        row->fields[row->count - 1].is_null =
            text.size == 1 && memcmp(splitter->input->text.data + start, "\\N", 2) == 0;
    }
    buffer_free(&text);
    return ok && (!row->has_unescaped_quote || row->line_count == 1 || report_unterminated_quote(error));
}

bool csv_row_lines_could_be_rows(const CsvSplitter *splitter, size_t field_count) {
    const CsvRow *row = &splitter->row;
    size_t delimiter_count = 0, line_length = 0;
    for (size_t offset = row->start; row->line_count > 1 && offset <= row->end; offset++) {
        char character = offset < row->end ? (char)splitter->input->text.data[offset] : '\n';
        if (character != '\n' && character != '\r') {
            delimiter_count += character == splitter->dialect.delimiter;
            line_length++;
        } else if (line_length && delimiter_count + 1 != field_count) {
            return false;
        } else {
            delimiter_count = line_length = 0;
        }
    }
    return row->line_count > 1;
}

bool csv_split_row(CsvSplitter *splitter, size_t offset, Arena *arena, Error *error) {
    CsvRow *row = &splitter->row;
    row->start = row->next = offset;
    row->count = 0;
    row->line_count = 0;
    row->has_unescaped_quote = false;
    if (!append_next_line(splitter, error))
        return false;
    Bytes line = text_input_skip_byte_order_mark((Bytes){splitter->input->text.data + offset, row->end - offset});
    row->start = offset = row->end - line.size;
    const uint8_t *start = splitter->input->text.data + offset;
    size_t size = row->end - offset;
    bool has_padding = splitter->dialect.is_padded && strspn((const char *)start, " ") < size;
    bool has_quote = splitter->dialect.quote != CSV_QUOTE_NONE && memchr(start, '"', size);
    splitter->arena = arena;
    bool may_have_escapes = splitter->dialect.has_backslash_escapes && (has_quote || memchr(start, '\\', size));
    if (may_have_escapes || (has_padding && splitter->dialect.quote == CSV_QUOTE_NONE))
        return split_custom_dialect(splitter, error);
    if (has_padding || has_quote)
        return split_with_libcsv(splitter, error);
    split_unquoted(row, start, start + size, splitter->dialect.delimiter);
    return true;
}
