/* Reads the lines of a format that has one row on each. Skips blank lines, and the end-of-file mark of DOS. */
#pragma once

#include "codecs/file/file_format.h"

/* Zero-initialize it, except for `input`. */
typedef struct {
    TextInput *input;
    size_t next_offset;
    int64_t line_number;
    bool is_unterminated; /* the last line that was read has no line ending */
} LineReader;

/* Sets `message` as file_reader_read_row does. Never returns FILE_BAD_ROW. */
[[nodiscard]] FileReadResult line_reader_read(LineReader *reader, Message *message, Error *error);
