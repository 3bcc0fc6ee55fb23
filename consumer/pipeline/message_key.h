/* Relates a message's key to the dimension's key. They can be equal, overlap, or be unrelated. */
#pragma once

#include "consumer/pipeline/schema_binding.h"

/* A message's key, bound to the layout. Zero-initialize it for a row of a file or query. */
typedef struct {
    const Binding *binding; /* nullptr if the message has no readable key */
    const Value *values;
    bool is_named;         /* it is a record of fields, not a single value */
    bool has_all_fields;   /* of the dimension's key */
    bool is_dimension_key; /* it has those fields and no others */
    bool takes_precedence; /* over the row's fields */
    uint64_t row_digest;   /* see LogEvent */
} MessageKey;

/* `decoded->row_schema` may be nullptr. May replace the layout. `scratch` is overwritten. */
[[nodiscard]] bool message_key_bind(BindingCache *cache, const Change *decoded, Buffer *scratch, MessageKey *key,
                                    Error *error);
/* Fails if the dimension's key was taken from the message key, and the message key's fields have changed. */
[[nodiscard]] bool message_key_check_unchanged(const Session *session, const MessageKey *key, Error *error);
/* Fails unless the message identifies the deleted key. Sets `key->takes_precedence`. */
[[nodiscard]] bool message_key_check_delete(const SchemaBinding *binding, MessageKey *key, const Change *change,
                                            Error *error);
/* Fails if the update could have changed the dimension's key undetectably. */
[[nodiscard]] bool message_key_check_update(const Session *session, const SchemaBinding *binding, const MessageKey *key,
                                            const Change *change, Error *error);

/* Returns a copy of a `before` image in which the values that the source may not have sent are SIZE_MISSING, so that no
 * key is computed from Debezium's substitutes. `key_schema` is that of the message key, or nullptr. */
Value *message_key_mark_uncarried(Arena *arena, const RowSchema *row_schema, const RowSchema *key_schema,
                                  const Value *image);
