#include "scd/store/sort.h"

#include <stdlib.h>

typedef struct {
    uint64_t prefix; /* the first 8 bytes of the key after those that all keys share */
    size_t arrival_index;
    Event *event;
} SortItem;

/* A packed key starts with a length, which does not determine its order in the index. */
constexpr size_t KEY_LENGTH_BYTES = 4;

static size_t find_common_prefix_end(Event *const *events, size_t count) {
    Bytes first = events[0]->key;
    size_t end = first.size;
    for (size_t i = 1; i < count && end > KEY_LENGTH_BYTES; i++) {
        Bytes key = events[i]->key;
        size_t offset = KEY_LENGTH_BYTES;
        while (offset < end && offset < key.size && key.data[offset] == first.data[offset])
            offset++;
        end = offset;
    }
    return end;
}

static uint64_t get_sort_prefix(Bytes key, size_t start) {
    uint8_t bytes[8] = {};
    memcpy(bytes, key.data + start, key.size - start < 8 ? key.size - start : 8);
    return (uint64_t)load_int64(bytes);
}

static int compare_items(const void *left, const void *right) {
    const SortItem *first = left, *second = right;
    Bytes first_key = first->event->key, second_key = second->event->key;
    int order =
        memcmp(first_key.data, second_key.data, first_key.size < second_key.size ? first_key.size : second_key.size);
    return order ? order : first->arrival_index < second->arrival_index ? -1 : 1;
}

/* Radix-sorts by `prefix`, then compares entire keys only where the prefixes are equal. */
void events_sort(Event **events, size_t count, Buffer *scratch) {
    if (count < 2)
        return;
    scratch->size = 0;
    SortItem *items = (SortItem *)buffer_extend(scratch, 2 * count * sizeof *items), *target = items + count;
    size_t start = find_common_prefix_end(events, count);
    uint64_t differing_bits = 0;
    for (size_t i = 0; i < count; i++) {
        items[i] = (SortItem){get_sort_prefix(events[i]->key, start), i, events[i]};
        differing_bits |= items[i].prefix ^ items[0].prefix;
    }
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(differing_bits >> shift & 255))
            continue;
        size_t offsets[257] = {};
        for (size_t i = 0; i < count; i++)
            offsets[(items[i].prefix >> shift & 255) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            offsets[digit] += offsets[digit - 1];
        for (size_t i = 0; i < count; i++)
            target[offsets[items[i].prefix >> shift & 255]++] = items[i];
        SortItem *sorted = target;
        target = items;
        items = sorted;
    }
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && items[end].prefix == items[first].prefix;)
            end++;
        if (end - first > 1)
            qsort(items + first, end - first, sizeof *items, compare_items);
    }
    for (size_t i = 0; i < count; i++)
        events[i] = items[i].event;
}
