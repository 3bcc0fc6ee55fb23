/* CSV_FORMAT: delimited text, with or without a header. Every field is text. */

#include <stdlib.h>
#include <strings.h>

#include "base/core/text.h"
#include "base/value/binary.h"
#include "codecs/file/csv_header.h"
#include "codecs/file/file_format.h"

typedef struct {
    const CsvOptions *options;
    CsvSplitter splitter;
    Arena arena;
    RowSchema row_schema;
    Bytes header, null_text;
    bool *is_named;                /* for each column of the header */
    size_t min_field_count;        /* the columns up to and including the last named one */
    size_t max_field_count;        /* including trailing unnamed columns */
    bool is_max_field_count_known; /* set by the first valid row */
    size_t index_column_count;     /* unnamed columns before the first name: the row index of pandas and R */
    bool replaces_invalid_text;
    bool has_read_row; /* other than a blank one */
    int64_t line;      /* of the next row */
} CsvReader;

static Bytes get_row_bytes(const CsvSplitter *splitter) {
    return (Bytes){splitter->input->text.data + splitter->row.start, splitter->row.end - splitter->row.start};
}

static Value validate_text(const CsvReader *reader, Arena *arena, Bytes text) {
    if (text_is_valid_utf8_without_nul(text.data, text.size))
        return (Value){text.data, (int32_t)text.size};
    if (!reader->replaces_invalid_text)
        return value_make_invalid(INVALID_TEXT_CAUSE);
    Buffer sanitized = {};
    text_sanitize_utf8(&sanitized, text.data, text.size);
    return value_from_bytes(buffer_move_to_arena(&sanitized, arena));
}

static bool build_row_schema(CsvReader *reader, Error *error) {
    const CsvRow *row = &reader->splitter.row;
    Field *fields = arena_array(&reader->arena, Field, row->count);
    reader->row_schema = (RowSchema){.fields = fields, .is_untyped = true};
    reader->is_named = arena_array(&reader->arena, bool, row->count);
    reader->max_field_count = row->count;
    for (size_t i = 0; i < row->count; i++) {
        Value text = validate_text(reader, &reader->arena, row->fields[i].text);
        if (text.size < 0)
            return fail(error, ERROR_FATAL, "the name of column %zu: %s", i + 1, INVALID_TEXT_CAUSE);
        if (text.size == 0)
            continue;
        const char *name = arena_strndup(&reader->arena, text.data, (size_t)text.size);
        if (!reader->row_schema.field_count)
            reader->index_column_count = i;
        fields[reader->row_schema.field_count++] = (Field){.name = name, .type = {.kind = TYPE_TEXT}};
        reader->is_named[i] = true;
        reader->min_field_count = i + 1;
    }
    return true;
}

static void copy_header(CsvReader *reader) {
    Bytes header = get_row_bytes(&reader->splitter);
    reader->header = (Bytes){arena_copy(&reader->arena, header.data, header.size), header.size};
}

static bool read_header(CsvReader *reader, const CsvOptions *options, Error *error) {
    if (!csv_find_header(&reader->splitter, options, &reader->arena, &reader->line, error))
        return false;
    if (!build_row_schema(reader, error))
        return fail_with_context(error, "line %lld", (long long)reader->line);
    copy_header(reader);
    reader->line += reader->splitter.row.line_count;
    return true;
}

static bool apply_field_names(CsvReader *reader, const CsvOptions *options, Error *error) {
    if (!csv_find_dialect(&reader->splitter, options, error))
        return false;
    CsvRow *row = &reader->splitter.row;
    row->count = options->field_name_count;
    for (size_t i = 0; i < row->count; i++)
        row->fields[i].text = bytes_from_cstring(options->field_names[i]);
    reader->line = 1;
    return build_row_schema(reader, error);
}

static void close_reader(void *context) {
    CsvReader *reader = context;
    csv_splitter_close(&reader->splitter);
    arena_free(&reader->arena);
    free(reader);
}

static void *open_reader(FileInput *input, const FileOptions *options, Error *error) {
    CsvReader *reader = must_calloc(1, sizeof *reader);
    const CsvOptions *csv = reader->options = options->csv;
    reader->splitter.input = &input->text;
    reader->null_text = bytes_from_cstring(csv->null_text ? csv->null_text : "");
    reader->replaces_invalid_text = options->decoding->replaces_invalid_text;
    if (csv->field_name_count ? apply_field_names(reader, csv, error) : read_header(reader, csv, error))
        return reader;
    close_reader(reader);
    return nullptr;
}

/* The header repeats if several files were concatenated. */
static bool is_empty_or_repeated_header(const CsvReader *reader) {
    const CsvRow *row = &reader->splitter.row;
    if (row->count > MAX_FILE_COLUMNS || row->has_unescaped_quote)
        return false;
    for (size_t i = 0; i < row->count; i++)
        if (!text_input_is_blank(row->fields[i].text))
            return bytes_equal(get_row_bytes(&reader->splitter), reader->header);
    return true;
}

/* With configured field names, the first row is a header unless `header` is false. */
static bool skip_configured_header(CsvReader *reader) {
    bool is_header = !reader->has_read_row && reader->options->field_name_count && !reader->options->has_no_header;
    if (is_header) {
        copy_header(reader);
        reader->has_read_row = true;
    }
    return is_header;
}

/* A header would be loaded as a row. */
static bool check_is_not_header(const CsvReader *reader, int64_t line, Error *error) {
    const CsvRow *row = &reader->splitter.row;
    const CsvOptions *options = reader->options;
    size_t match_count = 0;
    for (size_t i = 0; i < row->count && i < options->field_name_count; i++)
        match_count += bytes_equal_ignoring_case(row->fields[i].text, bytes_from_cstring(options->field_names[i]));
    if (match_count * 2 <= options->field_name_count)
        return true;
    error_set(error, ERROR_FATAL, "line %lld has the names of csv.fields, but csv.header is false", (long long)line);
    return fail_with_hint(error, "Set `csv: {header: true}`, or remove that line.");
}

static bool report_field_count_mismatch(const CsvReader *reader, Error *error) {
    size_t count = reader->splitter.row.count;
    error_set(error, ERROR_RECORD, "the row has %zu field%s, but %s has %zu", count, count == 1 ? "" : "s",
              reader->options->field_name_count ? "csv.fields" : "the header", reader->min_field_count);
    return fail_with_hint(error, "Put quotes around a value that contains the delimiter or a line break.");
}

/* Some programs end each row, but not the header, with a delimiter. If the first row does not, an extra empty field in
 * a later row more likely means an unquoted delimiter inside a value, which has shifted the columns. */
static bool check_row(CsvReader *reader, Error *error) {
    const CsvRow *row = &reader->splitter.row;
    if (row->has_unescaped_quote) {
        error_set(error, ERROR_RECORD, "a quoted field has an unescaped quote, or text after its closing quote");
        return fail_with_hint(error,
                              "Inside a quoted field, write a quote twice. For other dialects, set `csv: {quote: "
                              "none}` or `csv: {escape: backslash}`.");
    }
    if (row->count < reader->min_field_count ||
        row->count > (reader->is_max_field_count_known ? reader->max_field_count : MAX_FILE_COLUMNS))
        return report_field_count_mismatch(reader, error);
    for (size_t i = reader->row_schema.field_count == reader->min_field_count ? reader->min_field_count
                                                                              : reader->index_column_count;
         i < row->count; i++) {
        if ((i < reader->min_field_count && reader->is_named[i]) || text_input_is_blank(row->fields[i].text))
            continue;
        if (i >= reader->min_field_count)
            return report_field_count_mismatch(reader, error);
        error_set(error, ERROR_RECORD, "column %zu has a value, but no name in the header", i + 1);
        return fail_with_hint(error, "Name the column, or remove it.");
    }
    if (row->count > reader->max_field_count)
        reader->max_field_count = row->count;
    reader->is_max_field_count_known = true;
    return true;
}

static Value *get_row_values(const CsvReader *reader, Arena *arena, Bytes bytes) {
    /* One check of the row's bytes covers all its fields, unless the escape \0 can decode to a NUL. */
    bool may_have_escapes = reader->splitter.dialect.has_backslash_escapes && memchr(bytes.data, '\\', bytes.size);
    bool is_storable = !may_have_escapes && text_is_valid_utf8_without_nul(bytes.data, bytes.size);
    Value *values = arena_alloc(arena, reader->row_schema.field_count * sizeof *values), *value = values;
    for (size_t i = 0; i < reader->min_field_count; i++) {
        const CsvField *field = &reader->splitter.row.fields[i];
        if (!reader->is_named[i])
            continue;
        if (i >= reader->splitter.row.count || field->is_null ||
            (!field->is_quoted && (field->text.size == 0 || bytes_equal(field->text, reader->null_text))))
            *value++ = NULL_VALUE;
        else if (is_storable)
            *value++ = (Value){field->text.data, (int32_t)field->text.size};
        else
            *value++ = validate_text(reader, arena, field->text);
    }
    return values;
}

static FileReadResult read_row(void *context, Arena *arena, Message *message, Change *change, Error *error) {
    CsvReader *reader = context;
    CsvSplitter *splitter = &reader->splitter;
    int64_t line;
    do {
        line = reader->line;
        if (!csv_split_row(splitter, text_input_release(splitter->input, splitter->row.next), arena, error)) {
            error_add_context(error, "line %lld", (long long)line);
            return FILE_FAILED;
        }
        if (splitter->row.next == splitter->row.start)
            return FILE_END;
        reader->line += splitter->row.line_count;
    } while (is_empty_or_repeated_header(reader) || skip_configured_header(reader));
    if (!reader->is_max_field_count_known && reader->options->has_no_header &&
        !check_is_not_header(reader, line, error))
        return FILE_FAILED;
    reader->has_read_row = true;
    *message = (Message){.value = get_row_bytes(splitter), .line_number = line, .timestamp = INSTANT_NONE};
    if (splitter->dialect.quote == CSV_QUOTE_UNSET && csv_row_lines_could_be_rows(splitter, reader->max_field_count)) {
        error_set(error, ERROR_FATAL,
                  "lines %lld to %lld are one row with a quoted value, or separate rows that contain quotes",
                  (long long)line, (long long)reader->line - 1);
        error_set_hint(error,
                       "Set `csv: {quote: none}` if quotes are ordinary characters in this file, or `csv: {quote: "
                       "double}` if they enclose values.");
        return FILE_FAILED;
    }
    *change = (Change){.kind = CHANGE_UPSERT,
                       .row_schema = &reader->row_schema,
                       .values = get_row_values(reader, arena, message->value),
                       .source_time = INSTANT_NONE};
    return check_row(reader, error) ? FILE_ROW : FILE_BAD_ROW;
}

const FileFormat CSV_FORMAT = {"delimited text", open_reader, read_row, close_reader};
