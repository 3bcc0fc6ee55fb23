/* The input is two bytes of options, followed by a file in any format, which may be compressed. Line numbers must
 * increase, and every text value must be valid UTF-8 without NUL. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/core/text.h"
#include "codecs/file/file_reader.h"

constexpr size_t OPTION_BYTES = 2;
constexpr int64_t MAX_LINE_NUMBER = 10000; /* a compressed input can have millions of rows */

static void check_values(const Change *change) {
    for (size_t i = 0; change->row_schema && i < change->row_schema->field_count; i++)
        if (type_has_same_format(change->row_schema->fields[i].type, (Type){.kind = TYPE_TEXT}) &&
            change->values[i].size > 0 &&
            !text_is_valid_utf8_without_nul(change->values[i].data, (size_t)change->values[i].size))
            abort();
}

static void read_file(const char *path, const FileOptions *options) {
    Error error;
    FileReader *reader = file_reader_open(path, options, &error);
    Arena arena = {};
    Message message;
    Change change;
    int64_t line = 0;
    for (FileReadResult result;
         reader && line < MAX_LINE_NUMBER &&
         file_read_has_row(result = file_reader_read_row(reader, &arena, &message, &change, &error));) {
        if (message.line_number <= line)
            abort();
        line = message.line_number;
        if (result == FILE_ROW)
            check_values(&change);
    }
    arena_free(&arena);
    file_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const ENCODINGS[] = {nullptr, nullptr, "windows-1252", "utf-16le"};
    static const CsvQuote QUOTES[] = {CSV_QUOTE_UNSET, CSV_QUOTE_NONE, CSV_QUOTE_DOUBLE, CSV_QUOTE_DOUBLE};
    enum { DETECTED, NAMED_FIELDS, FIXED_WIDTH, JSON };
    if (size <= OPTION_BYTES)
        return 0;
    int layout = data[1] & 3;
    CsvOptions csv = {.encoding = ENCODINGS[data[0] & 3],
                      .delimiter = data[0] & 4 ? ' ' : '\0',
                      .null_text = "N",
                      .quote = QUOTES[data[0] >> 6],
                      .has_backslash_escapes = data[0] & 32,
                      .expected = (const char *[]){"a"},
                      .expected_count = data[0] >> 3 & 1,
                      .field_names = (const char *[]){"a", "b", "c", "d"},
                      .field_name_count = layout == NAMED_FIELDS ? (size_t)(data[1] >> 6) + 1 : 0,
                      .has_no_header = layout == NAMED_FIELDS && data[1] & 4};
    FixedWidthField fields[] = {{"a", 0, 2}, {"b", data[1] >> 2 & 7, (size_t)(data[1] >> 5) + 1}};
    DecoderOptions decoding = {.replaces_invalid_text = data[0] & 16,
                               .serialization = layout == JSON ? SERIALIZATION_JSON : SERIALIZATION_AVRO};
    int file = memfd_create("input", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (write(file, data + OPTION_BYTES, size - OPTION_BYTES) < 0)
        abort();
    read_file(path, &(FileOptions){&decoding, &csv,
                                   &(FixedWidthLayout){fields, layout == FIXED_WIDTH ? COUNT_OF(fields) : 0}});
    close(file);
    return 0;
}
