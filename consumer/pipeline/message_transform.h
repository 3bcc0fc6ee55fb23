/* Applies the expressions to a topic's messages and their keys. ingest_prepare_messages decodes and transforms a batch
 * ahead of its ingestion, and changes nothing else, so offsets and order are the same as without expressions. A message
 * that it did not prepare is transformed alone. */
#pragma once

#include "consumer/pipeline/ingest.h"

typedef struct {
    int32_t partition;
    int64_t offset;
    Change value;
    Change key; /* its `row_schema` is nullptr unless the dimension's key is computed, and the message needs it */
} PreparedMessage;

/* Zero-initialize it. */
typedef struct {
    Arena arena;
    PreparedMessage **messages;
    size_t count, next_index;
} PreparedMessages;

/* Returns nullptr if `message` was not prepared. Discards the prepared messages before it. */
const PreparedMessage *message_transform_take(PreparedMessages *prepared, const Message *message);
/* Transforms one decoded row, in the ingestor's arena. `key_schema` is that of the untransformed message key, or
 * nullptr. */
[[nodiscard]] bool message_transform_value(Ingestor *ingestor, Change *change, const RowSchema *key_schema,
                                           Error *error);
/* Replaces the fields of the dimension's key that are computed, and removes those that cannot be computed from the
 * message key. Does nothing if no key field is computed. */
[[nodiscard]] bool message_transform_key(Ingestor *ingestor, Change *key, Error *error);
