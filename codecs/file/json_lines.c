/* JSON_LINES_FORMAT: each line is an object, which is decoded as a JSON message without a framing is. */
#include <stdlib.h>

#include "base/core/scanner.h"
#include "codecs/file/line_reader.h"

typedef struct {
    LineReader lines;
    DecoderOptions options;
    Decoder *decoder;
} JsonLinesReader;

static Scanner get_start_of_text(const TextInput *input) {
    Scanner text = scanner_from_bytes(input->text.data, input->text.size);
    skip_whitespace(&text);
    return text;
}

bool json_lines_matches(const TextInput *input) {
    Scanner text = get_start_of_text(input);
    if (scan_char(&text, '['))
        skip_whitespace(&text);
    if (!scan_char(&text, '{'))
        return false;
    skip_whitespace(&text);
    return scanner_peek(&text) == '"' || scanner_peek(&text) == '}';
}

/* Some lines of an array or of indented JSON can be objects too, and would load as rows. */
static bool check_layout(const TextInput *input, Error *error) {
    Scanner text = get_start_of_text(input);
    bool is_array = scanner_peek(&text) == '[';
    if (!is_array && !(scan_char(&text, '{') && (scanner_peek(&text) == '\n' || scanner_peek(&text) == '\r')))
        return true;
    error_set(error, ERROR_FATAL, "the file is %s, not JSON Lines", is_array ? "a JSON array" : "indented JSON");
    return fail_with_hint(error, "Write one object on each line, as `jq -c '%s'` does.", is_array ? ".[]" : ".");
}

static void close_reader(void *context) {
    JsonLinesReader *reader = context;
    decoder_free(reader->decoder);
    free(reader);
}

static void *open_reader(FileInput *input, const FileOptions *options, Error *error) {
    JsonLinesReader *reader = must_calloc(1, sizeof *reader);
    *reader = (JsonLinesReader){.lines.input = &input->text, .options = *options->decoding};
    reader->options.serialization = SERIALIZATION_JSON;
    if (check_layout(&input->text, error) && (reader->decoder = decoder_new(&reader->options, nullptr, nullptr, error)))
        return reader;
    close_reader(reader);
    return nullptr;
}

static FileReadResult read_row(void *context, Arena *arena, Message *message, Change *change, Error *error) {
    JsonLinesReader *reader = context;
    FileReadResult result = line_reader_read(&reader->lines, message, error);
    if (result != FILE_ROW)
        return result;
    Scanner text = scanner_from_bytes(message->value.data, message->value.size);
    skip_whitespace(&text);
    /* The decoder would take null for a tombstone, and a zero byte for a framing. */
    if (scanner_peek(&text) != '{')
        error_set(error, ERROR_RECORD, "the line is not a JSON object");
    else if (decoder_decode_value(reader->decoder, message, arena, change, error))
        return FILE_ROW;
    *change = (Change){};
    if (error->kind == ERROR_RECORD)
        return FILE_BAD_ROW;
    error_add_context(error, "line %lld", (long long)message->line_number);
    return FILE_FAILED;
}

const FileFormat JSON_LINES_FORMAT = {"JSON Lines", open_reader, read_row, close_reader};
