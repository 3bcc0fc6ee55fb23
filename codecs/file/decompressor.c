#include "codecs/file/decompressor.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

constexpr int GZIP_WINDOW_BITS = MAX_WBITS + 16;

struct Decompressor {
    Compression compression;
    bool is_in_stream;
    union {
        z_stream zlib;
        ZSTD_DStream *zstd;
        bz_stream bzip2;
        lzma_stream xz;
    };
};

/* What a library call has left unused. */
typedef struct {
    size_t input_bytes, output_bytes;
    bool is_end, is_failed;
} Remainder;

Decompressor *decompressor_new(Compression compression) {
    Decompressor *decompressor = must_calloc(1, sizeof *decompressor);
    decompressor->compression = compression;
    return decompressor;
}

static bool begin_stream(Decompressor *decompressor) {
    switch (decompressor->compression) {
    case COMPRESSION_ZSTD:
        return (decompressor->zstd = ZSTD_createDStream());
    case COMPRESSION_BZIP2:
        return BZ2_bzDecompressInit(&decompressor->bzip2, 0, 0) == BZ_OK;
    case COMPRESSION_XZ:
        return lzma_stream_decoder(&decompressor->xz, (uint64_t)MAX_WINDOW_MIB << 20, 0) == LZMA_OK;
    default:
        return inflateInit2(&decompressor->zlib,
                            decompressor->compression == COMPRESSION_GZIP ? GZIP_WINDOW_BITS : -MAX_WBITS) == Z_OK;
    }
}

static void end_stream(Decompressor *decompressor) {
    if (decompressor->compression == COMPRESSION_ZSTD)
        ZSTD_freeDStream(decompressor->zstd);
    else if (decompressor->compression == COMPRESSION_BZIP2)
        BZ2_bzDecompressEnd(&decompressor->bzip2);
    else if (decompressor->compression == COMPRESSION_XZ)
        lzma_end(&decompressor->xz);
    else
        inflateEnd(&decompressor->zlib);
    decompressor->is_in_stream = false;
}

void decompressor_free(Decompressor *decompressor) {
    if (decompressor && decompressor->is_in_stream)
        end_stream(decompressor);
    free(decompressor);
}

static Remainder run_zlib(z_stream *stream, Bytes input, uint8_t *output, size_t size) {
    stream->next_in = input.data;
    stream->avail_in = (uInt)input.size;
    stream->next_out = output;
    stream->avail_out = (uInt)size;
    int status = inflate(stream, Z_NO_FLUSH);
    return (Remainder){stream->avail_in, stream->avail_out, status == Z_STREAM_END,
                       status != Z_OK && status != Z_BUF_ERROR};
}

static Remainder run_zstd(ZSTD_DStream *stream, Bytes input, void *output, size_t size) {
    ZSTD_inBuffer source = {input.data, input.size, 0};
    ZSTD_outBuffer destination = {output, size, 0};
    size_t status = ZSTD_decompressStream(stream, &destination, &source);
    return (Remainder){input.size - source.pos, size - destination.pos, status == 0, ZSTD_isError(status)};
}

static Remainder run_bzip2(bz_stream *stream, Bytes input, uint8_t *output, size_t size) {
    stream->next_in = (char *)input.data;
    stream->avail_in = (unsigned)input.size;
    stream->next_out = (char *)output;
    stream->avail_out = (unsigned)size;
    int status = BZ2_bzDecompress(stream);
    return (Remainder){stream->avail_in, stream->avail_out, status == BZ_STREAM_END, status != BZ_OK};
}

static Remainder run_xz(lzma_stream *stream, Bytes input, uint8_t *output, size_t size) {
    stream->next_in = input.data;
    stream->avail_in = input.size;
    stream->next_out = output;
    stream->avail_out = size;
    lzma_ret status = lzma_code(stream, LZMA_RUN);
    return (Remainder){stream->avail_in, stream->avail_out, status == LZMA_STREAM_END,
                       status != LZMA_OK && status != LZMA_BUF_ERROR};
}

static Remainder run_library(Decompressor *decompressor, Bytes input, uint8_t *output, size_t size) {
    switch (decompressor->compression) {
    case COMPRESSION_ZSTD:
        return run_zstd(decompressor->zstd, input, output, size);
    case COMPRESSION_BZIP2:
        return run_bzip2(&decompressor->bzip2, input, output, size);
    case COMPRESSION_XZ:
        return run_xz(&decompressor->xz, input, output, size);
    default:
        return run_zlib(&decompressor->zlib, input, output, size);
    }
}

DecompressResult decompressor_run(Decompressor *decompressor, Bytes *input, uint8_t *output, size_t *size) {
    if (!decompressor->is_in_stream && !(decompressor->is_in_stream = begin_stream(decompressor))) {
        *size = 0;
        return DECOMPRESS_FAILED;
    }
    Remainder remainder = run_library(decompressor, *input, output, *size);
    if (remainder.input_bytes < input->size)
        *input = (Bytes){input->data + input->size - remainder.input_bytes, remainder.input_bytes};
    *size -= remainder.output_bytes;
    if (!remainder.is_end)
        return remainder.is_failed ? DECOMPRESS_FAILED : DECOMPRESS_CONTINUE;
    end_stream(decompressor);
    return DECOMPRESS_END;
}
