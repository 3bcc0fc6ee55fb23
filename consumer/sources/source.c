#include "consumer/sources/source.h"

const Source *source_get(SourceKind kind) {
    static const Source *const SOURCES[] = {
        [SOURCE_TOPIC] = &TOPIC_SOURCE, [SOURCE_FILE] = &FILE_SOURCE, [SOURCE_QUERY] = &QUERY_SOURCE};
    return SOURCES[kind];
}

/* A topic adds its own, because they depend on each message. */
static bool add_row_metadata(Sample *sample, Error *error) {
    if (sample->request.dimension->source == SOURCE_TOPIC || !sample->schemas.row ||
        !sample->request.dimension->metadata_column_count)
        return true;
    sample->schemas.row = metadata_extend_schema(&sample->metadata, sample->schemas.row);
    for (size_t i = 0; i < sample->row_count; i++)
        if (!metadata_extend_row(&sample->metadata, &(Message){}, nullptr, &sample->arena, &sample->rows[i].row, error))
            return false;
    return true;
}

bool source_read_sample(const SampleRequest *request, Sample *sample, Error *error) {
    *sample = (Sample){.request = *request, .metadata.config = request->dimension};
    if (!source_get(request->dimension->source)->read_sample(sample, error) || !add_row_metadata(sample, error))
        return false;
    if (sample->row_count || !sample->unreadable_count)
        return true;
    /* If no record can be read, the cause is in the settings and not in the records. */
    *error = sample->first_read_error;
    error->kind = ERROR_FATAL;
    return false;
}
