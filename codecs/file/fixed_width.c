/* FIXED_WIDTH_FORMAT: each line is a row, whose fields are ranges of characters. Every field is text. */
#include <stdlib.h>

#include "base/core/text.h"
#include "base/value/binary.h"
#include "codecs/file/line_reader.h"

/* The longest fixed-length record of z/OS. */
constexpr size_t MAX_PLAUSIBLE_RECORD_LENGTH = 32760;

typedef struct {
    LineReader lines;
    const FixedWidthLayout *layout;
    Arena arena;
    RowSchema row_schema;
    size_t width; /* in characters, to the end of the last field */
    Bytes null_text;
    bool replaces_invalid_text;
    Buffer character_offsets; /* of uint32_t */
} FixedWidthReader;

static void *open_reader(FileInput *input, const FileOptions *options, Error *) {
    FixedWidthReader *reader = must_calloc(1, sizeof *reader);
    const FixedWidthLayout *layout = reader->layout = options->fixed_width;
    reader->lines.input = &input->text;
    reader->null_text = bytes_from_cstring(options->csv->null_text ? options->csv->null_text : "");
    reader->replaces_invalid_text = options->decoding->replaces_invalid_text;
    Field *fields = arena_array(&reader->arena, Field, layout->field_count);
    reader->row_schema = (RowSchema){.fields = fields, .field_count = layout->field_count, .is_untyped = true};
    for (size_t i = 0; i < layout->field_count; i++) {
        fields[i] = (Field){.name = layout->fields[i].name, .type = {.kind = TYPE_TEXT}};
        if (layout->fields[i].offset + layout->fields[i].length > reader->width)
            reader->width = layout->fields[i].offset + layout->fields[i].length;
    }
    return reader;
}

static void close_reader(void *context) {
    FixedWidthReader *reader = context;
    arena_free(&reader->arena);
    buffer_free(&reader->character_offsets);
    free(reader);
}

static bool is_ascii(Bytes text) {
    uint8_t all_bits = 0;
    for (size_t i = 0; i < text.size; i++)
        all_bits |= text.data[i];
    return all_bits < 0x80;
}

/* Returns the byte offset of each character up to and including the one at `width`, and then that of the line's end.
 * Sets `length` to the index of the last of them. */
static const uint32_t *index_characters(FixedWidthReader *reader, Bytes line, size_t *length) {
    reader->character_offsets.size = 0;
    uint32_t *offsets = (uint32_t *)buffer_extend(&reader->character_offsets, (reader->width + 2) * sizeof *offsets);
    *length = 0;
    for (size_t offset = 0; offset < line.size && *length <= reader->width; offset++)
        if ((line.data[offset] & 0xC0) != 0x80)
            offsets[(*length)++] = (uint32_t)offset;
    offsets[*length] = (uint32_t)line.size;
    return offsets;
}

/* `line` is valid UTF-8. */
static Value *split_line(FixedWidthReader *reader, Arena *arena, Bytes line) {
    size_t length = line.size;
    bool has_only_ascii = is_ascii((Bytes){line.data, line.size < reader->width ? line.size : reader->width});
    const uint32_t *offsets = has_only_ascii ? nullptr : index_characters(reader, line, &length);
    Value *values = arena_alloc(arena, reader->layout->field_count * sizeof *values);
    for (size_t i = 0; i < reader->layout->field_count; i++) {
        const FixedWidthField *field = &reader->layout->fields[i];
        size_t start = field->offset < length ? field->offset : length;
        size_t end = field->offset + field->length < length ? field->offset + field->length : length;
        Value value = value_trim_padding(
            value_from_bytes(offsets ? (Bytes){line.data + offsets[start], offsets[end] - offsets[start]}
                                     : (Bytes){line.data + start, end - start}));
        values[i] =
            !value.size || bytes_equal((Bytes){value.data, (size_t)value.size}, reader->null_text) ? NULL_VALUE : value;
    }
    return values;
}

/* Records without line endings would be read as one row, and all but the first would be lost. */
static bool check_line_endings(const FixedWidthReader *reader, Bytes line, Error *error) {
    if (reader->lines.line_number > 1 || !reader->lines.is_unterminated || line.size < 2 * reader->width ||
        (line.size % reader->width && line.size <= MAX_PLAUSIBLE_RECORD_LENGTH))
        return true;
    error_set(error, ERROR_FATAL, "the file has no line break, but is long enough for several rows of %zu characters",
              reader->width);
    return fail_with_hint(error, "End each row with a line break, as `fold -w LENGTH` does.");
}

static FileReadResult read_row(void *context, Arena *arena, Message *message, Change *change, Error *error) {
    FixedWidthReader *reader = context;
    FileReadResult result = line_reader_read(&reader->lines, message, error);
    if (result != FILE_ROW)
        return result;
    Bytes line = message->value;
    if (!check_line_endings(reader, line, error))
        return FILE_FAILED;
    bool is_valid = text_is_valid_utf8_without_nul(line.data, line.size);
    if (!is_valid) {
        Buffer sanitized = {};
        text_sanitize_utf8(&sanitized, line.data, line.size);
        line = buffer_move_to_arena(&sanitized, arena);
    }
    *change = (Change){.kind = CHANGE_UPSERT,
                       .row_schema = &reader->row_schema,
                       .values = split_line(reader, arena, line),
                       .source_time = INSTANT_NONE};
    if (is_valid || reader->replaces_invalid_text)
        return FILE_ROW;
    /* The positions after an invalid sequence are unknown, so the entire row is affected. */
    error_set(error, ERROR_RECORD, "%s", INVALID_TEXT_CAUSE);
    return FILE_BAD_ROW;
}

const FileFormat FIXED_WIDTH_FORMAT = {"fixed width", open_reader, read_row, close_reader};
