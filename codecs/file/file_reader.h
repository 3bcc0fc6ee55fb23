/* Reads the rows of a file in any format of file_format.h, which may be compressed, in bounded memory. Not thread-safe.
 */
#pragma once

#include "codecs/decoder.h"

typedef enum {
    CSV_QUOTE_UNSET, /* as CSV_QUOTE_DOUBLE, but fails if the lines of a multi-line value could also be rows */
    CSV_QUOTE_NONE,  /* a double quote is an ordinary character */
    CSV_QUOTE_DOUBLE,
} CsvQuote;

/* The zero value detects the header, the delimiter and the encoding from the file. `encoding` applies to every text
 * format, and `null_text` also to fixed width. */
typedef struct {
    char delimiter;
    const char *encoding;  /* nullptr for UTF-8; a byte order mark overrides it */
    const char *null_text; /* an unquoted field that is read as NULL, in addition to an empty one */
    bool decimal_comma;
    CsvQuote quote;
    bool has_backslash_escapes;
    const char **expected; /* fields that the header must contain, which distinguishes it from a title line */
    size_t expected_count;
    const char **field_names; /* by position; if there are none, the header has the names */
    size_t field_name_count;
    bool has_no_header;
} CsvOptions;

typedef struct {
    const char *name;
    size_t offset, length; /* in characters; the first has offset 0 */
} FixedWidthField;

typedef struct {
    FixedWidthField *fields;
    size_t field_count; /* 0 if the file has another format */
} FixedWidthLayout;

typedef struct {
    const DecoderOptions *decoding;
    const CsvOptions *csv;
    const FixedWidthLayout *fixed_width; /* may be nullptr */
} FileOptions;

constexpr int MAX_FILE_COLUMNS = 4000;
constexpr size_t MAX_ROW_BYTES = 16 << 20;

typedef struct FileReader FileReader;

typedef enum {
    FILE_ROW,
    /* `error` is an ERROR_RECORD, `message` is set, and reading can continue. `change` has the fields that could be
       read, or no `row_schema`. */
    FILE_BAD_ROW,
    FILE_END,
    FILE_FAILED,
} FileReadResult;

/* Whether a row, valid or not, was read, so that reading can continue. */
static inline bool file_read_has_row(FileReadResult result) {
    return result == FILE_ROW || result == FILE_BAD_ROW;
}

/* Borrows what `options` points to. Detects the compression and the format from the file's first bytes. */
[[nodiscard]] FileReader *file_reader_open(const char *path, const FileOptions *options, Error *error);
void file_reader_close(FileReader *reader);
/* Sets `message->value` to the row's bytes, and `message->line_number` to its 1-based first line (in a container, its
 * record number). The results are valid until the next call, except that `change->row_schema` is valid until the reader
 * is closed. */
[[nodiscard]] FileReadResult file_reader_read_row(FileReader *reader, Arena *arena, Message *message, Change *change,
                                                  Error *error);
bool file_reader_is_compressed(const FileReader *reader);
/* Only for a compressed file: decompresses a part of it without parsing, to verify its checksums. Returns FILE_ROW
 * until the end. No row can be read afterwards. */
[[nodiscard]] FileReadResult file_reader_skip_chunk(FileReader *reader, Error *error);
const char *file_reader_get_format_name(const FileReader *reader);
/* Returns the fraction of the file that has been read, from 0 to 1. */
double file_reader_get_progress(const FileReader *reader);
