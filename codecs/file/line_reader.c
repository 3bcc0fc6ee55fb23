#include "codecs/file/line_reader.h"

FileReadResult line_reader_read(LineReader *reader, Message *message, Error *error) {
    for (;;) {
        size_t start = text_input_release(reader->input, reader->next_offset);
        TextLine line;
        if (!text_input_read_line(reader->input, start, start + MAX_ROW_BYTES, &line, error))
            return FILE_FAILED;
        if (line.next == start)
            return FILE_END;
        reader->line_number++;
        if (line.end - start > MAX_ROW_BYTES) {
            error_set(error, ERROR_FATAL, "line %lld: the row is longer than %zu MB", (long long)reader->line_number,
                      MAX_ROW_BYTES >> 20);
            error_set_hint(error, "End each row with a line break.");
            return FILE_FAILED;
        }
        reader->next_offset = line.next;
        reader->is_unterminated = line.next == line.end;
        Bytes text = text_input_skip_byte_order_mark((Bytes){reader->input->text.data + start, line.end - start});
        if (text_input_is_blank(text))
            continue;
        *message = (Message){.value = text, .line_number = reader->line_number, .timestamp = INSTANT_NONE};
        return FILE_ROW;
    }
}
