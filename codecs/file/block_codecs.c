#include "codecs/file/block_codecs.h"

#include <snappy-c.h>
#include <zlib.h>

#include "codecs/avro/limits.h"
#include "codecs/file/decompressor.h"

constexpr unsigned CHUNK_BYTES = 64 << 10;
constexpr size_t CHECKSUM_BYTES = 4;

static_assert(MAX_BLOCK_MIB == 128, "the message states the limit");
static const char TOO_LARGE[] = "the decompressed size exceeds the limit of 128 MiB";
static const char CORRUPT[] = "the compressed data is corrupt";

static bool is_within_limit(size_t size) {
    return size <= MEBIBYTES(MAX_BLOCK_MIB);
}

static const char *copy_uncompressed(Bytes block, Buffer *out) {
    out->size = 0;
    buffer_add(out, block.data, block.size);
    return nullptr;
}

static const char *decompress_block(Compression compression, Bytes block, Buffer *out) {
    Decompressor *decompressor = decompressor_new(compression);
    DecompressResult result;
    bool has_more;
    out->size = 0;
    do {
        size_t size = CHUNK_BYTES;
        result = decompressor_run(decompressor, &block, buffer_extend(out, CHUNK_BYTES), &size);
        out->size -= CHUNK_BYTES - size;
        /* A block may have several zstd frames. Python's writer leaves part of a checksum after a deflate stream. */
        has_more = result == DECOMPRESS_END ? compression == COMPRESSION_ZSTD && block.size
                                            : result == DECOMPRESS_CONTINUE && (block.size || size);
    } while (has_more && is_within_limit(out->size));
    decompressor_free(decompressor);
    return !is_within_limit(out->size) ? TOO_LARGE : result == DECOMPRESS_END ? nullptr : CORRUPT;
}

static const char *decompress_deflate(Bytes block, Buffer *out) {
    return decompress_block(COMPRESSION_DEFLATE, block, out);
}

static const char *decompress_snappy(Bytes block, Buffer *out) {
    const char *data = (const char *)block.data;
    size_t size;
    if (block.size < CHECKSUM_BYTES ||
        snappy_uncompressed_length(data, block.size - CHECKSUM_BYTES, &size) != SNAPPY_OK)
        return CORRUPT;
    if (!is_within_limit(size))
        return TOO_LARGE;
    out->size = 0;
    if (snappy_uncompress(data, block.size - CHECKSUM_BYTES, (char *)buffer_extend(out, size), &size) != SNAPPY_OK)
        return CORRUPT;
    uint32_t checksum = (uint32_t)load_int32(data + block.size - CHECKSUM_BYTES);
    return crc32_z(0, out->data, out->size) == checksum ? nullptr : "the checksum does not match";
}

static const char *decompress_zstandard(Bytes block, Buffer *out) {
    return decompress_block(COMPRESSION_ZSTD, block, out);
}

static const char *decompress_bzip2(Bytes block, Buffer *out) {
    return decompress_block(COMPRESSION_BZIP2, block, out);
}

static const char *decompress_xz(Bytes block, Buffer *out) {
    return decompress_block(COMPRESSION_XZ, block, out);
}

DecompressFunction *block_codec_find(Bytes name) {
    static const struct {
        const char *name;
        DecompressFunction *decompress;
    } CODECS[] = {{"null", copy_uncompressed},         {"deflate", decompress_deflate}, {"snappy", decompress_snappy},
                  {"zstandard", decompress_zstandard}, {"bzip2", decompress_bzip2},     {"xz", decompress_xz}};
    for (size_t i = 0; i < COUNT_OF(CODECS); i++)
        if (bytes_equal_cstring(name, CODECS[i].name))
            return CODECS[i].decompress;
    return nullptr;
}
