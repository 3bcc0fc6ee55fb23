#include "codecs/file/file_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "codecs/file/compressed_stream.h"
#include "codecs/file/container.h"
#include "codecs/file/file_format.h"

constexpr size_t MAGIC_BYTES = 4;
constexpr size_t SKIP_CHUNK_BYTES = 64 << 10;

static const struct {
    const char *magic;
    Compression compression;
} COMPRESSED_FORMATS[] = {{"\x1F\x8B", COMPRESSION_GZIP},
                          {"\x28\xB5\x2F\xFD", COMPRESSION_ZSTD},
                          {"\x50\x2A\x4D\x18", COMPRESSION_ZSTD}, /* the skippable frame that pzstd starts with */
                          {"BZh", COMPRESSION_BZIP2},
                          {"\xFD\x37\x7A\x58", COMPRESSION_XZ}};

/* Formats that are commonly mistaken for text. */
static const struct {
    const char *magic, *description, *hint;
} UNSUPPORTED_FORMATS[] = {
    {"\x1F\x8B", "compressed twice", "Decompress it first."},
    {"\x1F\x9D", "in the format of `compress`", "Decompress it first, or compress it with gzip."},
    {"PK\x03\x04", "a zip archive or a workbook", "Extract it, or save the sheet as CSV."},
    {"\xD0\xCF\x11\xE0", "an Excel workbook", "Save the sheet as CSV."},
    {"PAR1", "in Parquet format", "Export it as CSV or Avro."},
};

struct FileReader {
    FILE *file;
    off_t size;
    FileInput input; /* its `file` differs from the above if that is compressed */
    Error decompression_error;
    const FileFormat *format; /* nullptr if a compressed file has no content */
    void *format_reader;
};

/* Pushes the bytes back instead of seeking, so that the file can be a stream. */
static Bytes peek_magic(FILE *file, uint8_t magic[MAGIC_BYTES]) {
    size_t size = fread(magic, 1, MAGIC_BYTES, file);
    for (size_t i = size; i > 0; i--)
        ungetc(magic[i - 1], file);
    return (Bytes){magic, size};
}

/* A format's reader sees only that a read has failed. */
static void report_decompression_error(const FileReader *reader, Error *error) {
    if (reader->decompression_error.kind != ERROR_NONE)
        *error = reader->decompression_error;
}

static bool check_is_text(Bytes magic, Error *error) {
    for (size_t i = 0; i < COUNT_OF(UNSUPPORTED_FORMATS); i++) {
        if (bytes_has_prefix(magic, UNSUPPORTED_FORMATS[i].magic)) {
            error_set(error, ERROR_FATAL, "the file is %s, not text or Avro", UNSUPPORTED_FORMATS[i].description);
            return fail_with_hint(error, "%s", UNSUPPORTED_FORMATS[i].hint);
        }
    }
    return true;
}

static bool check_is_not_archive(const TextInput *input, Error *error) {
    constexpr size_t TAR_MAGIC_OFFSET = 257;
    if (input->text.size < TAR_MAGIC_OFFSET + strlen("ustar") || !memchr(input->text.data, '\0', TAR_MAGIC_OFFSET) ||
        memcmp(input->text.data + TAR_MAGIC_OFFSET, "ustar", strlen("ustar")) != 0)
        return true;
    error_set(error, ERROR_FATAL, "the file is a tar archive, not text or Avro");
    return fail_with_hint(error, "Extract it.");
}

static const FileFormat *choose_text_format(const TextInput *input, const FileOptions *options, Error *error) {
    bool is_fixed_width = options->fixed_width && options->fixed_width->field_count;
    bool is_configured = is_fixed_width || options->csv->field_name_count || options->csv->delimiter;
    if (options->decoding->serialization == SERIALIZATION_JSON || (!is_configured && json_lines_matches(input)))
        return &JSON_LINES_FORMAT;
    if (options->decoding->format != FORMAT_DEBEZIUM)
        return is_fixed_width ? &FIXED_WIDTH_FORMAT : &CSV_FORMAT;
    error_set(error, ERROR_FATAL, "format debezium needs an Avro file or JSON Lines, and this is neither");
    return nullptr;
}

static bool open_format_reader(FileReader *reader, const FileOptions *options, Error *error) {
    struct stat status;
    if (!reader->file || fstat(fileno(reader->file), &status) != 0)
        return fail(error, ERROR_FATAL, "could not open: %s", strerror(errno));
    reader->size = status.st_size;
    reader->input.file = reader->file;
    uint8_t magic_bytes[MAGIC_BYTES];
    Bytes magic = peek_magic(reader->file, magic_bytes);
    for (size_t i = 0; i < COUNT_OF(COMPRESSED_FORMATS); i++)
        if (bytes_has_prefix(magic, COMPRESSED_FORMATS[i].magic))
            reader->input.file =
                compressed_stream_open(reader->file, COMPRESSED_FORMATS[i].compression, &reader->decompression_error);
    if (file_reader_is_compressed(reader) && !(magic = peek_magic(reader->input.file, magic_bytes)).size)
        return !ferror(reader->input.file);
    if (bytes_has_prefix(magic, CONTAINER_MAGIC))
        reader->format = &AVRO_CONTAINER_FORMAT;
    else if (check_is_text(magic, error) &&
             text_input_open(&reader->input.text, reader->input.file, options->csv->encoding, error) &&
             check_is_not_archive(&reader->input.text, error))
        reader->format = choose_text_format(&reader->input.text, options, error);
    return reader->format && (reader->format_reader = reader->format->open(&reader->input, options, error));
}

FileReader *file_reader_open(const char *path, const FileOptions *options, Error *error) {
    FileReader *reader = must_calloc(1, sizeof *reader);
    reader->file = fopen(path, "rbe");
    if (open_format_reader(reader, options, error))
        return reader;
    report_decompression_error(reader, error);
    error_add_context(error, "%s", path);
    file_reader_close(reader);
    return nullptr;
}

void file_reader_close(FileReader *reader) {
    if (!reader)
        return;
    if (reader->format_reader)
        reader->format->close(reader->format_reader);
    text_input_close(&reader->input.text);
    if (reader->file && file_reader_is_compressed(reader))
        fclose(reader->input.file);
    if (reader->file)
        fclose(reader->file);
    free(reader);
}

FileReadResult file_reader_read_row(FileReader *reader, Arena *arena, Message *message, Change *change, Error *error) {
    FileReadResult result =
        reader->format ? reader->format->read_row(reader->format_reader, arena, message, change, error) : FILE_END;
    if (result == FILE_FAILED)
        report_decompression_error(reader, error);
    return result;
}

bool file_reader_is_compressed(const FileReader *reader) {
    return reader->input.file && reader->input.file != reader->file;
}

FileReadResult file_reader_skip_chunk(FileReader *reader, Error *error) {
    uint8_t chunk[SKIP_CHUNK_BYTES];
    if (fread(chunk, 1, sizeof chunk, reader->input.file) == sizeof chunk)
        return FILE_ROW;
    if (!ferror(reader->input.file))
        return FILE_END;
    *error = reader->decompression_error;
    return FILE_FAILED;
}

const char *file_reader_get_format_name(const FileReader *reader) {
    return reader->format ? reader->format->name : "empty";
}

double file_reader_get_progress(const FileReader *reader) {
    off_t offset = ftello(reader->file);
    if (offset <= 0 || reader->size <= 0)
        return 0;
    return offset < reader->size ? (double)offset / (double)reader->size : 1;
}
