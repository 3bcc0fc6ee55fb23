#include "codecs/file/text_input.h"

#include <errno.h>

constexpr size_t CHUNK_BYTES = 128 << 10;
constexpr uint8_t INVALID_UTF8_BYTE = 0xFF; /* occurs in no valid UTF-8 sequence */

/* The UTF-32LE mark starts with the UTF-16LE mark, so it is tested first. */
static const struct {
    const char *bytes;
    size_t size;
    const char *encoding;
} BYTE_ORDER_MARKS[] = {{"\xEF\xBB\xBF", 3, nullptr},
                        {"\xFF\xFE\0\0", 4, "UTF-32LE"},
                        {"\0\0\xFE\xFF", 4, "UTF-32BE"},
                        {"\xFF\xFE", 2, "UTF-16LE"},
                        {"\xFE\xFF", 2, "UTF-16BE"}};

static void remove_front(Buffer *buffer, size_t size) {
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size);
    buffer_get_cstring(buffer);
}

static bool read_chunk(TextInput *input, Buffer *destination, Error *error) {
    size_t size = fread(buffer_extend(destination, CHUNK_BYTES), 1, CHUNK_BYTES, input->file);
    destination->size -= CHUNK_BYTES - size;
    buffer_get_cstring(destination);
    input->is_at_eof = size < CHUNK_BYTES;
    return !ferror(input->file) || fail(error, ERROR_FATAL, "could not read: %s", strerror(errno));
}

/* Returns iconv's errno, or 0. With a nullptr `source`, flushes a character that iconv buffered for a combining accent.
 */
static int convert_chunk(TextInput *input, char **source, size_t *remaining_bytes) {
    size_t available_bytes = CHUNK_BYTES;
    char *destination = (char *)buffer_extend(&input->text, available_bytes);
    int error_number =
        iconv(input->converter, source, remaining_bytes, &destination, &available_bytes) == (size_t)-1 ? errno : 0;
    input->text.size -= available_bytes;
    return error_number;
}

static void convert_raw_input(TextInput *input) {
    char *source = (char *)input->raw.data;
    size_t remaining_bytes = input->raw.size;
    while (remaining_bytes) {
        int error_number = convert_chunk(input, &source, &remaining_bytes);
        if (error_number == EINVAL && !input->is_at_eof)
            break;
        if (error_number == 0 || error_number == E2BIG)
            continue;
        size_t invalid_size = remaining_bytes < input->code_unit_bytes ? remaining_bytes : input->code_unit_bytes;
        buffer_add_byte(&input->text, INVALID_UTF8_BYTE);
        source += invalid_size;
        remaining_bytes -= invalid_size;
    }
    if (input->is_at_eof)
        convert_chunk(input, nullptr, nullptr);
    remove_front(&input->raw, input->raw.size - remaining_bytes);
    buffer_get_cstring(&input->text);
}

static bool read_more_text(TextInput *input, Error *error) {
    if (!read_chunk(input, input->has_converter ? &input->raw : &input->text, error))
        return false;
    if (input->has_converter)
        convert_raw_input(input);
    return true;
}

static size_t get_code_unit_bytes(const char *encoding) {
    bool is_unicode = strcasestr(encoding, "utf") || strcasestr(encoding, "ucs");
    if (is_unicode && strpbrk(encoding, "34"))
        return 4;
    return is_unicode && strpbrk(encoding, "62") ? 2 : 1;
}

bool text_input_open(TextInput *input, FILE *file, const char *encoding, Error *error) {
    *input = (TextInput){.file = file};
    if (!read_chunk(input, &input->text, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(BYTE_ORDER_MARKS); i++) {
        if (input->text.size >= BYTE_ORDER_MARKS[i].size &&
            memcmp(input->text.data, BYTE_ORDER_MARKS[i].bytes, BYTE_ORDER_MARKS[i].size) == 0) {
            encoding = BYTE_ORDER_MARKS[i].encoding;
            remove_front(&input->text, BYTE_ORDER_MARKS[i].size);
            break;
        }
    }
    if (!encoding)
        return true;
    input->converter = iconv_open("UTF-8", encoding);
    input->has_converter = (intptr_t)input->converter != -1;
    if (!input->has_converter)
        return fail(error, ERROR_CONFIG, "csv.encoding \"%s\" is unknown", encoding);
    input->code_unit_bytes = get_code_unit_bytes(encoding);
    input->raw = input->text;
    input->text = (Buffer){};
    convert_raw_input(input);
    return true;
}

void text_input_close(TextInput *input) {
    if (input->has_converter)
        iconv_close(input->converter);
    buffer_free(&input->text);
    buffer_free(&input->raw);
}

bool text_input_read_line(TextInput *input, size_t offset, size_t limit, TextLine *line, Error *error) {
    for (size_t end = offset;;) {
        const char *text = (const char *)input->text.data;
        end += strcspn(text + end, "\r\n");
        /* One byte of lookahead is needed to distinguish CR from CRLF. */
        if (end + 1 >= input->text.size && !input->is_at_eof && end <= limit) {
            if (!read_more_text(input, error))
                return false;
        } else if (text[end] == '\0' && end < input->text.size) {
            end++;
        } else {
            size_t terminator_size = text[end] == '\r' && text[end + 1] == '\n' ? 2 : text[end] != '\0';
            *line = (TextLine){end, end + terminator_size};
            return true;
        }
    }
}

size_t text_input_release(TextInput *input, size_t offset) {
    if (offset < CHUNK_BYTES || offset < input->text.size - input->text.size / 16)
        return offset;
    remove_front(&input->text, offset);
    return 0;
}
