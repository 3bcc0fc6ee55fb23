#include "codecs/avro/encode.h"

#include "codecs/avro/cursor.h"

/* Returns the number of bytes written. */
static size_t write_varint(uint8_t out[MAX_VARINT_BYTES], int64_t number) {
    size_t size = 0;
    uint64_t bits = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
    for (; bits >= 0x80; bits >>= 7)
        out[size++] = (uint8_t)(bits | 0x80);
    out[size++] = (uint8_t)bits;
    return size;
}

void avro_append_long(Buffer *out, int64_t number) {
    size_t size = write_varint(buffer_extend(out, MAX_VARINT_BYTES), number);
    out->size -= MAX_VARINT_BYTES - size;
}

void avro_append_float(Buffer *out, double number, bool is_single_precision) {
    float float4 = (float)number;
    uint32_t float4_bits;
    uint64_t float8_bits;
    memcpy(&float4_bits, &float4, sizeof float4_bits);
    memcpy(&float8_bits, &number, sizeof float8_bits);
    uint64_t little_endian = htole64(is_single_precision ? float4_bits : float8_bits);
    buffer_add(out, &little_endian, is_single_precision ? 4 : 8);
}

void avro_append_bytes(Buffer *out, Bytes bytes) {
    avro_append_long(out, (int64_t)bytes.size);
    buffer_add(out, bytes.data, bytes.size);
}

Bytes avro_encode_long(Arena *arena, int64_t number) {
    uint8_t *data = arena_alloc(arena, MAX_VARINT_BYTES);
    return (Bytes){data, write_varint(data, number)};
}

Bytes avro_encode_bytes(Arena *arena, Bytes bytes) {
    uint8_t *data = arena_alloc(arena, MAX_VARINT_BYTES + bytes.size);
    size_t prefix_size = write_varint(data, (int64_t)bytes.size);
    memcpy(data + prefix_size, bytes.data, bytes.size);
    return (Bytes){data, prefix_size + bytes.size};
}
