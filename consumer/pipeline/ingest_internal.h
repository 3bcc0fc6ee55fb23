/* The state that the files behind ingest.h share. */
#pragma once

#include "consumer/pipeline/ingest.h"
#include "consumer/pipeline/message_transform.h"
#include "consumer/pipeline/metadata.h"
#include "consumer/pipeline/rejector.h"
#include "consumer/pipeline/schema_binding.h"

typedef struct {
    Decoder *decoder;
    Buffer partition_message_times; /* of Instant: the greatest timestamp on each partition */
} IngestedTopic;

struct Ingestor {
    Session *session;
    const DimensionConfig *config;
    BindingCache bindings;
    Router router;
    Rejector rejector;
    SourceTracker source_tracker;
    int64_t record_count;
    Transform *transform; /* nullptr if the dimension has no expression and no `where` */
    bool has_computed_key;
    MetadataAppender metadata;
    const DecoderOptions *decoding; /* the last result of ingest_get_decoder_options */
    size_t decoding_schema_count;   /* the number of stored row schemas then */

    /* Of the current record. */
    EventOrigin origin;
    Arena arena;
    Buffer scratch;

    /* Of a topic. */
    Registry *registry;
    IngestedTopic *topics, *topic; /* for each of the dimension's topics, and for the current one */
    PreparedMessages prepared;
    const Change *prepared_key; /* of the current message, or nullptr */

    /* Of a file or query. */
    Arena schema_arena;
    const RowSchema **row_schemas;
    size_t row_schema_count;
};

[[nodiscard]] const ExpressionPlan *ingest_get_row_plan(Ingestor *ingestor, const RowSchema *row_schema, Error *error);

/* These add the metadata columns to what the current topic's decoder returns. */
[[nodiscard]] bool ingest_decode_value(Ingestor *ingestor, const Message *message, Arena *arena, Change *change,
                                       Error *error);
[[nodiscard]] bool ingest_decode_key(Ingestor *ingestor, const Message *message, Arena *arena, Change *key,
                                     Error *error);

/* Call it after each record, with the result of processing that record. Turns an ERROR_RECORD into a reject. */
[[nodiscard]] bool ingest_finish_record(Ingestor *ingestor, const Message *message, bool ok, Error *error);

/* Counts the message as skipped, and returns true. */
static inline bool ingest_skip(Ingestor *ingestor, const Message *message) {
    router_count_skipped(&ingestor->router, message);
    return true;
}

static inline bool ingest_matches_condition(Ingestor *ingestor, const SchemaBinding *binding, ConditionKind kind,
                                            const Change *change) {
    return condition_matches(ingestor->config, kind, change, binding->condition_fields[kind], &ingestor->arena,
                             &ingestor->scratch);
}
