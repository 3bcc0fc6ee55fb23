/* The input is an Avro container file, so the schema and the data are fuzzed together. */
#include "codecs/file/container.h"

constexpr int MAX_RECORDS = 1000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FILE *file = size ? fmemopen((void *)data, size, "r") : nullptr;
    if (!file)
        return 0;
    const DecoderOptions options = {};
    Arena arena = {};
    Error error;
    AvroContainer *container = container_open(file, &options, &error);
    for (int i = 0; container && i < MAX_RECORDS; i++) {
        Message message;
        Change change;
        if (!file_read_has_row(container_read_record(container, &arena, &message, &change, &error)))
            break;
        arena_reset(&arena);
    }
    container_close(container);
    arena_free(&arena);
    fclose(file);
    return 0;
}
