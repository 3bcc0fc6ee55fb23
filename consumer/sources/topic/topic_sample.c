#include "consumer/sources/topic/topic_sample.h"

#include "consumer/sources/topic/peek.h"

static bool decode_message(Sample *sample, const Message *message, Error *error) {
    SampleRow row = {};
    Error ignored;
    if (!decoder_decode_value(sample->decoder, message, &sample->arena, &row.row, error)) {
        if (error->kind != ERROR_RECORD)
            return false;
        error_add_context(error, "partition %d offset %lld", message->partition, (long long)message->offset);
        sample_add_read_error(sample, error);
    } else if (row.row.row_schema) {
        if (!decoder_decode_key(sample->decoder, message, &sample->arena, &row.key, &ignored))
            row.key = (Change){};
        if (sample->request.dimension->metadata_column_count &&
            !(metadata_extend_row(&sample->metadata, message, &row.key, &sample->arena, &row.row, error) &&
              (!row.key.row_schema ||
               metadata_extend_key(&sample->metadata, message, &sample->arena, &row.key, error))))
            return false;
        sample_add_row(sample, row);
    }
    return true;
}

bool topic_read_sample(Sample *sample, Error *error) {
    const SampleRequest *request = &sample->request;
    Message *messages;
    size_t message_count;
    if (!topic_peek_messages(request->config, request->dimension->topic, request->prefers_newest, &sample->arena,
                             &messages, &message_count, error))
        return false;
    sample->metadata.stream_name = request->dimension->topic;
    sample->registry = registry_new(&request->config->registry, nullptr);
    sample->decoder = decoder_new(&request->dimension->decoding, sample->registry, request->dimension->topic, error);
    bool ok = sample->decoder;
    for (size_t i = 0; ok && i < message_count; i++)
        ok = decode_message(sample, &messages[i], error);
    return ok;
}
