#include "consumer/sources/file/file_sample.h"
#include "consumer/sources/file/file_list.h"

bool file_read_sample(Sample *sample, Error *error) {
    const DimensionConfig *dimension = sample->request.dimension;
    ListedFile *files;
    size_t count, first = 0;
    if (!file_list_find(sample->request.config, dimension, &sample->arena, &files, &count, error))
        return false;
    while (first + 1 < count && !files[first].status.st_size)
        first++;
    const char *path = files[first].path;
    sample->file = file_list_open(dimension, &dimension->decoding, path, error);
    sample->metadata.stream_name = arena_strdup(&sample->arena, path);
    if (!sample->file)
        return false;
    while (sample->row_count + sample->unreadable_count < MAX_SAMPLE_ROWS &&
           arena_get_used_bytes(&sample->arena) < MAX_SAMPLE_BYTES) {
        Message message;
        SampleRow row = {};
        FileReadResult result = file_reader_read_row(sample->file, &sample->arena, &message, &row.row, error);
        if (result == FILE_END)
            break;
        if (result == FILE_FAILED)
            return fail_with_context(error, "%s", path);
        if (result == FILE_BAD_ROW) {
            error_add_context(error, "%s:%lld", path, (long long)message.line_number);
            sample_add_read_error(sample, error);
        } else if (row.row.row_schema) {
            sample_add_row(sample, row);
        }
    }
    return true;
}
