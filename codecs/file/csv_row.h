/* Splits delimited text into rows and fields. It does not interpret the header or validate the text. */
#pragma once

#include <csv.h>

#include "codecs/file/file_reader.h"
#include "codecs/file/text_input.h"

typedef struct {
    Bytes text;
    bool is_quoted;
    bool is_null; /* written as \N */
} CsvField;

/* Fields borrow from the input and the arena. */
typedef struct {
    CsvField fields[MAX_FILE_COLUMNS];
    size_t count;      /* can exceed MAX_FILE_COLUMNS, and then the extra fields are not stored */
    size_t start, end; /* offsets in the input, without the last line ending */
    size_t next;       /* equal to `start` at the end of the file */
    int64_t line_count;
    bool has_unescaped_quote; /* the row is malformed, so its field boundaries are unreliable */
} CsvRow;

typedef struct {
    char delimiter;
    bool is_padded; /* spaces around fields are ignored */
    size_t max_row_bytes;
    CsvQuote quote;
    bool has_backslash_escapes;
} CsvDialect;

/* Zero-initialize it, set its input, and set its dialect. */
typedef struct {
    TextInput *input;
    CsvRow row;
    CsvDialect dialect;
    struct csv_parser parser;
    Arena *arena;
    bool is_row_complete;
} CsvSplitter;

void csv_splitter_set_dialect(CsvSplitter *splitter, CsvDialect dialect);
void csv_splitter_close(CsvSplitter *splitter);
/* Whether the current row has several lines, each of which has `field_count` fields if quotes are ignored. */
bool csv_row_lines_could_be_rows(const CsvSplitter *splitter, size_t field_count);
/* Reads the row at `offset` into `splitter->row`. Fails with ERROR_FATAL if the end of the row cannot be found; call
 * csv_splitter_set_dialect before using the splitter again. */
[[nodiscard]] bool csv_split_row(CsvSplitter *splitter, size_t offset, Arena *arena, Error *error);
