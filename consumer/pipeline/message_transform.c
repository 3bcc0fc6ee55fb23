#include "consumer/pipeline/message_transform.h"

#include "consumer/pipeline/ingest_internal.h"

bool message_transform_value(Ingestor *ingestor, Change *change, const RowSchema *key_schema, Error *error) {
    return ingest_add_to_transform(ingestor, &ingestor->arena, change, key_schema, error) &&
           transform_evaluate(ingestor->transform, &ingestor->arena, error);
}

/* Otherwise an upsert would have the computed value as its key, and a tombstone the source's. */
static bool check_implicit_key(const DimensionConfig *config, const RowSchema *key_schema, Error *error) {
    for (size_t i = 0; !config->spec.key_field_count && i < key_schema->field_count; i++) {
        const Expression *expression = config_find_expression(config, key_schema->fields[i].name);
        if (!expression)
            continue;
        error_set(error, ERROR_CONFIG, "`%s` replaces a field of the message key, but `key` is not set",
                  expression->setting);
        return fail_with_hint(error, "List the key's fields, as in `key: [%s]`.", expression->field);
    }
    return true;
}

bool message_transform_key(Ingestor *ingestor, Change *key, Error *error) {
    if (!ingestor->has_computed_key)
        return !ingestor->transform || check_implicit_key(ingestor->config, key->row_schema, error);
    const ExpressionPlan *plan = transform_get_key_plan(ingestor->transform, key->row_schema, error);
    if (plan)
        transform_add(ingestor->transform, plan, &ingestor->arena, key);
    return plan && transform_evaluate(ingestor->transform, &ingestor->arena, error);
}

static bool prepare_message(Ingestor *ingestor, const Message *message, Error *error) {
    PreparedMessages *batch = &ingestor->prepared;
    Arena *arena = &batch->arena;
    PreparedMessage *prepared = arena_array(arena, PreparedMessage, 1);
    Change *value = &prepared->value, *key = &prepared->key;
    prepared->partition = message->partition;
    prepared->offset = message->offset;
    if (!ingest_decode_value(ingestor, message, arena, value, error))
        return false;
    bool has_row = value->row_schema && spec_loads_record(&ingestor->config->spec, value->row_schema);
    bool needs_key =
        has_row ? ingestor->config->spec.is_from_log : value->kind == CHANGE_TOMBSTONE || value->kind == CHANGE_DELETE;
    const ExpressionPlan *key_plan = nullptr;
    if (ingestor->has_computed_key && needs_key && message->key.data &&
        !(ingest_decode_key(ingestor, message, arena, key, error) &&
          (key_plan = transform_get_key_plan(ingestor->transform, key->row_schema, error))))
        return false;
    if (has_row && !ingest_add_to_transform(ingestor, arena, value, key->row_schema, error))
        return false;
    if (key_plan)
        transform_add(ingestor->transform, key_plan, arena, key);
    arena_append(arena, batch->messages, batch->count, prepared);
    return true;
}

bool ingest_prepare_messages(Ingestor *ingestor, MessageSource *get_message, void *context, size_t *count,
                             Error *error) {
    PreparedMessages *batch = &ingestor->prepared;
    arena_reset(&batch->arena);
    *batch = (PreparedMessages){.arena = batch->arena};
    size_t index = 0, message_bytes = 0;
    for (bool may_continue = true; may_continue && index < *count; index++) {
        Message message;
        if (!get_message(context, index, &batch->arena, &message))
            continue;
        /* ingest_message reports the error, in order, and an outage or a new schema may affect the next messages. */
        Error cause;
        may_continue = prepare_message(ingestor, &message, &cause) || cause.kind == ERROR_RECORD;
        message_bytes += message.value.size;
        may_continue &=
            !transform_is_full(ingestor->transform, batch->count, message_bytes + arena_get_used_bytes(&batch->arena));
    }
    *count = index;
    return transform_evaluate(ingestor->transform, &batch->arena, error);
}

const PreparedMessage *message_transform_take(PreparedMessages *prepared, const Message *message) {
    for (size_t i = prepared->next_index; i < prepared->count; i++) {
        if (prepared->messages[i]->offset == message->offset &&
            prepared->messages[i]->partition == message->partition) {
            prepared->next_index = i + 1;
            return prepared->messages[i];
        }
    }
    return nullptr;
}
