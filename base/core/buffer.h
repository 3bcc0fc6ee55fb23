/* Byte strings: borrowed spans, a growable buffer, and access to big-endian integers, which PostgreSQL's binary format
 * and the Kafka framings use. */
#pragma once

#include <endian.h>
#include <stdarg.h>

#include "base/core/memory.h"

/* A borrowed span. `data` is nullptr for an absent value, which is distinct from an empty one. */
typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

static inline Bytes bytes_from_cstring(const char *text) {
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool bytes_equal(Bytes first, Bytes second) {
    return first.size == second.size && (!first.size || memcmp(first.data, second.data, first.size) == 0);
}

static inline bool bytes_equal_cstring(Bytes bytes, const char *text) {
    return bytes_equal(bytes, bytes_from_cstring(text));
}

static inline bool bytes_equal_ignoring_case(Bytes first, Bytes second) {
    return first.size == second.size &&
           strncasecmp((const char *)first.data, (const char *)second.data, first.size) == 0;
}

static inline bool bytes_has_prefix(Bytes bytes, const char *prefix) {
    return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

/* A growable byte array. Zero-initialize it. Setting `size` to 0 empties it and keeps its memory. Any append may move
 * `data`. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} Buffer;

/* The slow path of buffer_extend. */
void buffer_grow(Buffer *buffer, size_t additional_bytes);
void buffer_free(Buffer *buffer);
/* Empties the buffer, and frees its memory if an unusually large value has made it grow. */
void buffer_reset(Buffer *buffer);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* Copies the contents into `arena`, and frees the buffer. */
Bytes buffer_move_to_arena(Buffer *buffer, Arena *arena);
/* Returns the contents, NUL-terminated. The pointer is valid until the buffer is next modified. */
const char *buffer_get_cstring(Buffer *buffer);

/* Appends `size` uninitialized bytes, and returns their address. */
static inline uint8_t *buffer_extend(Buffer *buffer, size_t size) {
    if (size >= buffer->capacity - buffer->size)
        buffer_grow(buffer, size);
    buffer->size += size;
    // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): a buffer without data has no capacity, so it grew
    return buffer->data + buffer->size - size;
}

static inline void buffer_add(Buffer *buffer, const void *data, size_t size) {
    if (size)
        memcpy(buffer_extend(buffer, size), data, size);
}

static inline void buffer_add_text(Buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_byte(Buffer *buffer, uint8_t byte) {
    *buffer_extend(buffer, 1) = byte;
}

/* Defines load_intN, store_intN and buffer_add_intN. Addresses need no alignment. */
#define DEFINE_BIG_ENDIAN_ACCESSORS(bits)                                                                              \
    static inline int##bits##_t load_int##bits(const void *source) {                                                   \
        uint##bits##_t number;                                                                                         \
        memcpy(&number, source, sizeof number);                                                                        \
        return (int##bits##_t)be##bits##toh(number);                                                                   \
    }                                                                                                                  \
    static inline void store_int##bits(void *destination, int##bits##_t number) {                                      \
        uint##bits##_t big_endian = htobe##bits((uint##bits##_t)number);                                               \
        memcpy(destination, &big_endian, sizeof big_endian);                                                           \
    }                                                                                                                  \
    static inline void buffer_add_int##bits(Buffer *buffer, int##bits##_t number) {                                    \
        store_int##bits(buffer_extend(buffer, sizeof number), number);                                                 \
    }

DEFINE_BIG_ENDIAN_ACCESSORS(16)
DEFINE_BIG_ENDIAN_ACCESSORS(32)
DEFINE_BIG_ENDIAN_ACCESSORS(64)
