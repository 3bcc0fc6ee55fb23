#include "base/core/buffer.h"

#include <stdio.h>
#include <stdlib.h>

void buffer_grow(Buffer *buffer, size_t additional_bytes) {
    size_t required_bytes = buffer->size + additional_bytes;
    buffer->capacity = required_bytes + required_bytes / 2 + 64;
    buffer->data = must_realloc(buffer->data, buffer->capacity);
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){};
}

void buffer_reset(Buffer *buffer) {
    constexpr size_t MAX_RETAINED_BYTES = 8 << 20;
    buffer->size = 0;
    if (buffer->capacity > MAX_RETAINED_BYTES)
        buffer_free(buffer);
}

void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    size_t length = (size_t)vsnprintf(nullptr, 0, format, copy);
    va_end(copy);
    /* buffer_extend always leaves one spare byte, which receives the NUL. */
    vsnprintf((char *)buffer_extend(buffer, length), length + 1, format, arguments);
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

Bytes buffer_move_to_arena(Buffer *buffer, Arena *arena) {
    Bytes copy = {arena_copy(arena, buffer->data, buffer->size), buffer->size};
    buffer_free(buffer);
    return copy;
}

const char *buffer_get_cstring(Buffer *buffer) {
    *buffer_extend(buffer, 0) = '\0';
    return (const char *)buffer->data;
}
