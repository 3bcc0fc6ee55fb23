/* A sliding window over a text file, converted to UTF-8. A byte sequence that is invalid in the file's encoding becomes
 * invalid UTF-8, so that the row that contains it is rejected. */
#pragma once

#include <iconv.h>
#include <stdio.h>

#include "base/core/buffer.h"

constexpr char INVALID_TEXT_CAUSE[] =
    "the text has a NUL or is not in the file's encoding; set csv.encoding, such as windows-1252";

typedef struct {
    FILE *file;
    Buffer text; /* always followed by a NUL */
    bool is_at_eof;
    bool has_converter;
    iconv_t converter;
    size_t code_unit_bytes;
    Buffer raw; /* read, but not yet converted */
} TextInput;

/* The end of a line, as offsets in TextInput.text. */
typedef struct {
    size_t end;  /* before the line terminator */
    size_t next; /* after its LF, CRLF or CR; equal to `end` only at the end of the file */
} TextLine;

/* A byte order mark overrides `encoding`, which may be nullptr. Call text_input_close even after a failure. */
[[nodiscard]] bool text_input_open(TextInput *input, FILE *file, const char *encoding, Error *error);
void text_input_close(TextInput *input);
/* Reads until the line at `offset` is complete or extends past the offset `limit`. May reallocate `text`. */
[[nodiscard]] bool text_input_read_line(TextInput *input, size_t offset, size_t limit, TextLine *line, Error *error);
/* Allows the text before `offset` to be discarded. Returns the new offset of the same byte. */
size_t text_input_release(TextInput *input, size_t offset);

/* Concatenated files have a mark at the start of each part. */
static inline Bytes text_input_skip_byte_order_mark(Bytes line) {
    return bytes_has_prefix(line, "\xEF\xBB\xBF") ? (Bytes){line.data + 3, line.size - 3} : line;
}

/* Whether `text` has only spaces, tabs and the end-of-file mark of DOS. */
static inline bool text_input_is_blank(Bytes text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != ' ' && text.data[i] != '\t' && text.data[i] != '\x1A')
            return false;
    return true;
}
