/* Heap and arena allocation. No function here returns nullptr: the process aborts when it is out of memory. That is
 * safe, because uncommitted events are read again after a restart. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/core/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void *must_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_realloc(void *memory, size_t size) __attribute__((returns_nonnull));

/* Loads a range into the CPU cache ahead of its use. The address need not be valid. */
static inline void prefetch(const void *memory, size_t size) {
    constexpr size_t CACHE_LINE_BYTES = 64;
    for (size_t offset = 0; offset < size; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)memory + offset)); // NOLINT(performance-no-int-to-ptr)
}

/* A bump allocator whose allocations are all released together. Zero-initialize it. Not thread-safe. */
typedef struct ArenaBlock ArenaBlock;
typedef struct {
    uint8_t *next, *end; /* the free range of the current block */
    ArenaBlock *blocks, *spare_blocks;
    size_t retired_bytes; /* bytes in the blocks before the current one */
} Arena;

/* The slow path of arena_alloc. */
void *arena_grow(Arena *arena, size_t size) __attribute__((returns_nonnull));

/* Returns uninitialized memory, aligned to 8 bytes. */
static inline void *arena_alloc(Arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (!arena->next || size > (size_t)(arena->end - arena->next))
        return arena_grow(arena, size);
    void *memory = arena->next;
    arena->next += size;
    return memory;
}

static inline void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

/* Returns a zero-initialized array. */
#define arena_array(arena, type, count)                                                                                \
    ((type *)memset(arena_alloc(arena, sizeof(type) * (count)), 0, sizeof(type) * (count)))

/* Returns `items`, or a larger copy, with capacity for one more item. The capacity is derived from `count`, so the
 * array must have been built only by arena_reserve or arena_append. */
void *arena_reserve(Arena *arena, void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));
#define arena_append(arena, items, count, ...)                                                                         \
    ((items) = arena_reserve(arena, items, count, sizeof *(items)), (items)[count] = (__VA_ARGS__), (count)++)

/* Copies exactly `length` bytes, and appends a NUL. */
char *arena_strndup(Arena *arena, const void *text, size_t length);
char *arena_strdup(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
size_t arena_get_used_bytes(const Arena *arena);
/* Invalidates all allocations, and keeps the blocks that were in use for reuse. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);
