#include "codecs/file/compressed_stream.h"

#include <errno.h>
#include <stdlib.h>

constexpr size_t CHUNK_BYTES = 64 << 10;

typedef struct {
    FILE *file;
    Decompressor *decompressor;
    Error *error;
    Bytes input; /* the unconsumed part of `chunk` */
    bool is_between_streams;
    uint64_t read_bytes, content_bytes;
    uint8_t chunk[CHUNK_BYTES];
} CompressedStream;

static bool fill_input(CompressedStream *stream) {
    if (!stream->input.size) {
        stream->input = (Bytes){stream->chunk, fread(stream->chunk, 1, sizeof stream->chunk, stream->file)};
        stream->read_bytes += stream->input.size;
    }
    return !ferror(stream->file) || fail(stream->error, ERROR_FATAL, "could not read: %s", strerror(errno));
}

/* xz allows zeros after a stream, and tape devices append them. */
static bool skip_padding(CompressedStream *stream) {
    for (; fill_input(stream); stream->input = (Bytes){stream->input.data + 1, stream->input.size - 1})
        if (!stream->is_between_streams || !stream->input.size || *stream->input.data)
            return true;
    return false;
}

static bool check_expansion(const CompressedStream *stream) {
    if (stream->content_bytes <= (uint64_t)UNLIMITED_EXPANSION_MIB << 20 ||
        stream->content_bytes / MAX_EXPANSION_RATIO <= stream->read_bytes)
        return true;
    error_set(stream->error, ERROR_FATAL, "the file expands to over %d times its compressed size, which is the limit",
              MAX_EXPANSION_RATIO);
    return fail_with_hint(stream->error, "If that is expected, decompress the file first.");
}

/* Sets `size` to the count of bytes that were written, which is 0 only at the end of the file. */
static bool decompress_chunk(CompressedStream *stream, uint8_t *output, size_t capacity, size_t *size) {
    for (*size = 0; !*size;) {
        if (!skip_padding(stream))
            return false;
        bool is_at_eof = !stream->input.size;
        if (is_at_eof && stream->is_between_streams)
            return true;
        *size = capacity < CHUNK_BYTES ? capacity : CHUNK_BYTES;
        DecompressResult result = decompressor_run(stream->decompressor, &stream->input, output, size);
        stream->is_between_streams = result == DECOMPRESS_END;
        if (result == DECOMPRESS_FAILED) {
            error_set(stream->error, ERROR_FATAL, "the compressed data is corrupt, or needs a window of over %d MiB",
                      MAX_WINDOW_MIB);
            return fail_with_hint(stream->error, "Test it with the program that compressed it, and transfer it again "
                                                 "in binary mode. If it is valid, decompress it first.");
        }
        if (result == DECOMPRESS_CONTINUE && is_at_eof && !*size) {
            error_set(stream->error, ERROR_FATAL, "the compressed data ends early");
            return fail_with_hint(
                stream->error, "The file is truncated, or is still being written. Load it again when it is complete.");
        }
    }
    stream->content_bytes += *size;
    return check_expansion(stream);
}

static ssize_t read_content(void *cookie, char *output, size_t capacity) {
    CompressedStream *stream = cookie;
    size_t size;
    return stream->error->kind == ERROR_NONE && decompress_chunk(stream, (uint8_t *)output, capacity, &size)
               ? (ssize_t)size
               : -1;
}

static int close_stream(void *cookie) {
    CompressedStream *stream = cookie;
    decompressor_free(stream->decompressor);
    free(stream);
    return 0;
}

FILE *compressed_stream_open(FILE *file, Compression compression, Error *read_error) {
    CompressedStream *stream = must_calloc(1, sizeof *stream);
    stream->file = file;
    stream->decompressor = decompressor_new(compression);
    stream->error = read_error;
    read_error->kind = ERROR_NONE;
    FILE *content = fopencookie(stream, "r", (cookie_io_functions_t){.read = read_content, .close = close_stream});
    if (!content)
        abort(); /* out of memory, as in must_calloc */
    return content;
}
