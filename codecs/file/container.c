#include "codecs/file/container.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "codecs/datum.h"
#include "codecs/file/block_codecs.h"
#include "codecs/file/file_format.h"

constexpr size_t SYNC_MARKER_BYTES = 16;
constexpr int MAX_METADATA_ENTRIES = 10000;

struct AvroContainer {
    FILE *file;
    Arena arena;
    DatumPlan plan;
    Placeholder placeholder;
    ValueReader reader;
    DecompressFunction *decompress;
    uint8_t sync_marker[SYNC_MARKER_BYTES];
    Buffer raw;          /* the last length-prefixed item, as it is in the file */
    Buffer block;        /* the current block, decompressed */
    size_t block_offset; /* of the next record */
    int64_t remaining_record_count, record_number;
};

static bool report_short_read(const AvroContainer *container, Error *error) {
    if (ferror(container->file))
        return fail(error, ERROR_FATAL, "could not read the file: %s", strerror(errno));
    error_set(error, ERROR_FATAL, "the file ends early");
    return fail_with_hint(error,
                          "The file is truncated, or is still being written. Load it again when it is complete.");
}

static bool read_long(AvroContainer *container, int64_t *number, Error *error) {
    uint8_t bytes[MAX_VARINT_BYTES];
    size_t size = 0;
    do {
        int byte = getc(container->file);
        if (byte == EOF)
            return report_short_read(container, error);
        bytes[size++] = (uint8_t)byte;
    } while (bytes[size - 1] >= 0x80 && size < sizeof bytes);
    return avro_read_varint(bytes, bytes + size, number) || fail(error, ERROR_FATAL, "a number exceeds 64 bits");
}

static bool read_exactly(AvroContainer *container, void *data, size_t size, Error *error) {
    return fread(data, 1, size, container->file) == size || report_short_read(container, error);
}

/* Reads a length, and then that many bytes into `raw`. */
static bool read_length_prefixed(AvroContainer *container, int max_mib, Error *error) {
    int64_t size = 0;
    if (!read_long(container, &size, error))
        return false;
    if ((uint64_t)size > MEBIBYTES(max_mib))
        return fail(error, ERROR_FATAL, "the declared size is %" PRId64 " bytes, and the limit is %d MiB", size,
                    max_mib);
    container->raw.size = 0;
    return read_exactly(container, buffer_extend(&container->raw, (size_t)size), (size_t)size, error);
}

static Bytes get_raw_bytes(const AvroContainer *container) {
    return (Bytes){container->raw.data, container->raw.size};
}

static bool read_metadata_entry(AvroContainer *container, const AvroNode **schema, Error *error) {
    if (!read_length_prefixed(container, MAX_SCHEMA_MIB, error))
        return false;
    bool is_schema = bytes_equal_cstring(get_raw_bytes(container), "avro.schema");
    bool is_codec = bytes_equal_cstring(get_raw_bytes(container), "avro.codec");
    if (!read_length_prefixed(container, MAX_SCHEMA_MIB, error))
        return false;
    if (is_schema && !*schema) {
        *schema = avro_schema_parse(&container->arena, get_raw_bytes(container), error);
        return *schema != nullptr;
    }
    if (is_codec)
        container->decompress = block_codec_find(get_raw_bytes(container));
    if (container->decompress)
        return true;
    error_set(error, ERROR_FATAL, "codec \"%.40s\" is not supported", buffer_get_cstring(&container->raw));
    return fail_with_hint(error, "Write the file with the null, deflate, snappy, zstandard, bzip2 or xz codec.");
}

static bool read_metadata(AvroContainer *container, const AvroNode **schema, Error *error) {
    for (int64_t count, size, total = 0; read_long(container, &count, error);) {
        if (count == 0)
            return *schema || fail(error, ERROR_FATAL, "avro.schema is missing");
        if (count < -MAX_METADATA_ENTRIES || count > MAX_METADATA_ENTRIES || total > MAX_METADATA_ENTRIES)
            return fail(error, ERROR_FATAL, "the metadata has more than %d entries", MAX_METADATA_ENTRIES);
        if (count < 0 && !read_long(container, &size, error))
            return false;
        for (int64_t i = 0; i < llabs(count); i++, total++)
            if (!read_metadata_entry(container, schema, error))
                return false;
    }
    return false;
}

static bool read_header(AvroContainer *container, const DecoderOptions *options, Error *error) {
    char magic[sizeof CONTAINER_MAGIC - 1];
    if (!read_exactly(container, magic, sizeof magic, error))
        return false;
    if (memcmp(magic, CONTAINER_MAGIC, sizeof magic) != 0)
        return fail(error, ERROR_FATAL, "the file is not an Avro container file");
    const AvroNode *schema = nullptr;
    if (!read_metadata(container, &schema, error) ||
        !read_exactly(container, container->sync_marker, SYNC_MARKER_BYTES, error))
        return fail_with_context(error, "the Avro header");
    if (schema->kind != AVRO_KIND_UNION && !avro_is_row(schema))
        return fail(error, ERROR_FATAL, "the file contains Avro %s values, not records",
                    avro_kind_get_name(schema->kind));
    return datum_plan_compile(&container->plan, &container->arena, schema, options, error);
}

AvroContainer *container_open(FILE *file, const DecoderOptions *options, Error *error) {
    AvroContainer *container = must_calloc(1, sizeof *container);
    container->file = file;
    container->reader.replaces_invalid_text = options->replaces_invalid_text;
    container->decompress = block_codec_find(bytes_from_cstring("null"));
    if (placeholder_init(&container->placeholder, &container->arena, options->unavailable_value, error) &&
        read_header(container, options, error))
        return container;
    if (error->kind == ERROR_RECORD)
        error->kind = ERROR_FATAL;
    container_close(container);
    return nullptr;
}

void container_close(AvroContainer *container) {
    if (!container)
        return;
    value_reader_free(&container->reader);
    buffer_free(&container->raw);
    buffer_free(&container->block);
    arena_free(&container->arena);
    free(container);
}

static bool read_block(AvroContainer *container, Error *error) {
    int64_t count;
    uint8_t sync_marker[SYNC_MARKER_BYTES];
    if (!read_long(container, &count, error) || !read_length_prefixed(container, MAX_BLOCK_MIB, error) ||
        !read_exactly(container, sync_marker, sizeof sync_marker, error))
        return false;
    const char *cause = memcmp(sync_marker, container->sync_marker, sizeof sync_marker) != 0
                            ? "the sync marker does not match the header's"
                            : container->decompress(get_raw_bytes(container), &container->block);
    if (cause)
        return fail(error, ERROR_FATAL, "%s", cause);
    /* `count` can exceed the block's size only if the records occupy zero bytes. */
    if (count < 0 || (count > MAX_NESTED_VALUES && (size_t)count > container->block.size))
        return fail(error, ERROR_FATAL, "invalid record count %" PRId64 " for %zu bytes", count, container->block.size);
    container->remaining_record_count = count;
    container->block_offset = 0;
    return true;
}

/* Reads blocks until one has an unread record, and then returns FILE_ROW. */
static FileReadResult seek_next_record(AvroContainer *container, Error *error) {
    while (container->remaining_record_count == 0) {
        if (container->block_offset != container->block.size) {
            error_set(error, ERROR_FATAL, "bytes are left in the block that ends with record %" PRId64,
                      container->record_number);
            return FILE_FAILED;
        }
        int byte = getc(container->file);
        if (byte == EOF && !ferror(container->file))
            return FILE_END;
        ungetc(byte, container->file);
        if (!read_block(container, error)) {
            error_add_context(error, "the block after record %" PRId64, container->record_number);
            return FILE_FAILED;
        }
    }
    return FILE_ROW;
}

FileReadResult container_read_record(AvroContainer *container, Arena *arena, Message *message, Change *change,
                                     Error *error) {
    FileReadResult result = seek_next_record(container, error);
    if (result != FILE_ROW)
        return result;
    ValueReader *reader = &container->reader;
    const uint8_t *block = (const uint8_t *)buffer_get_cstring(&container->block);
    value_reader_start(reader,
                       (Bytes){block + container->block_offset, container->block.size - container->block_offset}, arena,
                       &container->placeholder);
    const uint8_t *start = reader->cursor.next;
    bool ok = datum_plan_read(&container->plan, reader, change, error);
    container->remaining_record_count--;
    container->record_number++;
    if (reader->cursor.decode_error) {
        error->kind = ERROR_FATAL;
        error_add_context(error, "record %" PRId64 " is corrupt", container->record_number);
        return FILE_FAILED;
    }
    Bytes record = {start, (size_t)(reader->cursor.next - start)};
    container->block_offset += record.size;
    *message = (Message){.value = record, .line_number = container->record_number, .timestamp = INSTANT_NONE};
    if (ok && !change->row_schema && change->kind == CHANGE_TOMBSTONE)
        ok = fail(error, ERROR_RECORD, "the record is null");
    return ok ? FILE_ROW : FILE_BAD_ROW;
}

static void *open_reader(FileInput *input, const FileOptions *options, Error *error) {
    return container_open(input->file, options->decoding, error);
}

static FileReadResult read_row(void *container, Arena *arena, Message *message, Change *change, Error *error) {
    return container_read_record(container, arena, message, change, error);
}

static void close_reader(void *container) {
    container_close(container);
}

const FileFormat AVRO_CONTAINER_FORMAT = {"Avro", open_reader, read_row, close_reader};
