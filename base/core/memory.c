#include "base/core/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

constexpr size_t MIN_BLOCK_BYTES = 8 << 10;
constexpr size_t MAX_BLOCK_BYTES = 1 << 20; /* except for a single larger allocation */
constexpr size_t MAX_RETAINED_BLOCK_BYTES = 4 << 20;

struct ArenaBlock {
    ArenaBlock *next;
    size_t size;
    uint8_t data[];
};

static void *check_allocation(void *memory) {
    if (!memory) {
        fputs("tidemark: out of memory\nhint: Lower the `memory` setting, or give the process more.\n", stderr);
        abort();
    }
    return memory;
}

void *must_calloc(size_t count, size_t size) {
    return check_allocation(calloc(count ? count : 1, size ? size : 1));
}

void *must_realloc(void *memory, size_t size) {
    return check_allocation(realloc(memory, size ? size : 1));
}

void *arena_grow(Arena *arena, size_t size) {
    arena->retired_bytes = arena_get_used_bytes(arena);
    ArenaBlock *block = arena->spare_blocks;
    if (block && block->size >= size) {
        arena->spare_blocks = block->next;
    } else {
        size_t default_capacity =
            arena->retired_bytes < MAX_BLOCK_BYTES ? arena->retired_bytes + MIN_BLOCK_BYTES : MAX_BLOCK_BYTES;
        size_t capacity = size > default_capacity ? size : default_capacity;
        block = must_realloc(nullptr, sizeof *block + capacity);
        block->size = capacity;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->next = block->data + size;
    arena->end = block->data + block->size;
    return block->data;
}

void *arena_reserve(Arena *arena, void *items, size_t count, size_t item_size) {
    /* The capacity is implicit: the smallest power of two that is at least `count`, and at least 2. */
    if (count == 0)
        return arena_alloc(arena, 2 * item_size);
    if (count == 1 || (count & (count - 1)) != 0)
        return items;
    return memcpy(arena_alloc(arena, 2 * count * item_size), items, count * item_size);
}

char *arena_strndup(Arena *arena, const void *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(Arena *arena, const char *text) {
    return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_alloc(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

size_t arena_get_used_bytes(const Arena *arena) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): `next` is set whenever `blocks` is
    return arena->blocks ? arena->retired_bytes + (size_t)(arena->next - arena->blocks->data) : 0;
}

static void free_blocks(ArenaBlock *block) {
    while (block) {
        ArenaBlock *next = block->next;
        free(block);
        block = next;
    }
}

void arena_reset(Arena *arena) {
    free_blocks(arena->spare_blocks);
    ArenaBlock *spare_blocks = nullptr;
    for (ArenaBlock *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        if (block->size > MAX_RETAINED_BLOCK_BYTES) {
            free(block);
            continue;
        }
        block->next = spare_blocks;
        spare_blocks = block;
    }
    *arena = (Arena){.spare_blocks = spare_blocks};
}

void arena_free(Arena *arena) {
    free_blocks(arena->blocks);
    free_blocks(arena->spare_blocks);
    *arena = (Arena){};
}
