/* One incremental interface to zlib, libzstd, libbz2 and liblzma, each of which verifies its format's checksums. */
#pragma once

#include "base/core/buffer.h"

typedef enum { COMPRESSION_DEFLATE, COMPRESSION_GZIP, COMPRESSION_ZSTD, COMPRESSION_BZIP2, COMPRESSION_XZ } Compression;

typedef enum {
    DECOMPRESS_CONTINUE, /* it needs more input, or more space for output */
    DECOMPRESS_END,      /* a compressed stream is complete; input may remain */
    DECOMPRESS_FAILED,   /* the data is corrupt, or needs a window of over MAX_WINDOW_MIB */
} DecompressResult;

/* This is also libzstd's default limit. */
constexpr int MAX_WINDOW_MIB = 128;

typedef struct Decompressor Decompressor;

Decompressor *decompressor_new(Compression compression);
/* Accepts nullptr. */
void decompressor_free(Decompressor *decompressor);
/* Consumes a prefix of `input`, writes up to `*size` bytes to `output`, and sets `size` to their count. Both sizes must
 * be below 4 GiB. After DECOMPRESS_END, the next call starts another stream. */
DecompressResult decompressor_run(Decompressor *decompressor, Bytes *input, uint8_t *output, size_t *size);
