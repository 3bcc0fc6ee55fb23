/* Decodes a Kafka message and its key, and dispatches on the kind of change. */
#include "consumer/pipeline/ingest_change.h"
#include "consumer/pipeline/ingest_internal.h"
#include "consumer/pipeline/key_change.h"
#include "consumer/pipeline/truncate.h"
#include "scd/row_schema.h"
#include "scd/state/topics.h"

constexpr int64_t REGISTRY_RETRY_DELAY_US = 500 * MILLISECOND;

bool ingest_decode_value(Ingestor *ingestor, const Message *message, Arena *arena, Change *change, Error *error) {
    Decoder *decoder = ingestor->topic->decoder;
    if (!decoder_decode_value(decoder, message, arena, change, error))
        return false;
    if (!ingestor->config->metadata_column_count || !change->row_schema)
        return true;
    Change key = {};
    return (!message->key.data || !metadata_reads_key(ingestor->config) ||
            decoder_decode_key(decoder, message, arena, &key, error)) &&
           metadata_extend_row(&ingestor->metadata, message, &key, arena, change, error);
}

bool ingest_decode_key(Ingestor *ingestor, const Message *message, Arena *arena, Change *key, Error *error) {
    return decoder_decode_key(ingestor->topic->decoder, message, arena, key, error) &&
           metadata_extend_key(&ingestor->metadata, message, arena, key, error);
}

typedef bool DecodeFunction(Ingestor *, const Message *, Arena *, Change *, Error *);

/* Retries during a registry outage, after committing the earlier messages. */
static bool decode_with_retry(Ingestor *ingestor, DecodeFunction *decode_part, const Message *message, Change *change,
                              Error *error) {
    Session *session = ingestor->session;
    bool has_waited = false, ok;
    while (!(ok = decode_part(ingestor, message, &ingestor->arena, change, error)) && error->kind == ERROR_TRANSIENT) {
        Error outage = *error;
        session_set_waiting(session, &outage);
        has_waited = true;
        if (!writers_flush(session->writers, FLUSH_ALL, error) || !session_tick(session, error))
            return false;
        *error = outage;
        if (!job_sleep(session->job, REGISTRY_RETRY_DELAY_US))
            return false;
    }
    if (has_waited)
        session_set_waiting(session, nullptr);
    return ok;
}

/* Leaves `key->row_schema` nullptr if the message has no key, or an invalid one that is not required. */
static bool decode_key(Ingestor *ingestor, const Message *message, bool is_required, Change *key, Error *error) {
    *key = ingestor->prepared_key ? *ingestor->prepared_key : (Change){};
    if (!message->key.data || key->row_schema)
        return true;
    if (decode_with_retry(ingestor, ingest_decode_key, message, key, error))
        return message_transform_key(ingestor, key, error);
    *key = (Change){};
    return !is_required && (error->kind == ERROR_RECORD || error->kind == ERROR_FATAL);
}

static bool process_rowless_change(Ingestor *ingestor, const Message *message, const Change *change, Error *error) {
    const TableSpec *spec = &ingestor->config->spec;
    bool follows_delete = spec->is_from_log && change->kind == CHANGE_TOMBSTONE;
    Change decoded;
    MessageKey key;
    if (spec->delete_strategy == DELETES_IGNORE)
        return ingest_skip(ingestor, message);
    if (!message->key.data)
        return fail(error, ERROR_RECORD, "the message has no key");
    if (!decode_key(ingestor, message, true, &decoded, error) ||
        !message_key_bind(&ingestor->bindings, &decoded, &ingestor->scratch, &key, error))
        return false;
    if (!layout_has_table(ingestor->session->layout))
        return ingest_skip(ingestor, message);
    if (!message_key_check_unchanged(ingestor->session, &key, error))
        return false;
    if (key.has_all_fields)
        return ingest_change(ingestor, message, change, nullptr, &key, error) ||
               (follows_delete && error->kind == ERROR_RECORD && !key.is_named && ingest_skip(ingestor, message));
    if (follows_delete)
        return ingest_skip(ingestor, message);
    error_set(error, ERROR_RECORD, "the delete's message key does not hold the dimension's key");
    return fail_with_hint(error, "Key the topic by the fields %s, or set `deletes: ignore`.",
                          ingestor->has_computed_key ? "from which `key` is computed" : "in `key`");
}

static bool has_all_key_fields(const TableSpec *spec, const RowSchema *row_schema) {
    for (size_t i = 0; i < spec->key_field_count; i++)
        if (row_schema_find_field(row_schema, spec->key_fields[i]) == NO_COLUMN)
            return false;
    return spec->key_field_count;
}

static bool process_row_change(Ingestor *ingestor, const Message *message, Change *change, bool *is_deferred,
                               Error *error) {
    const TableSpec *spec = &ingestor->config->spec;
    SourceSchemas schemas = {.row = change->row_schema, .registry_id = change->schema_id};
    const SchemaBinding *binding = binding_cache_find(&ingestor->bindings, change->row_schema);
    bool is_key_required = binding ? !spec->key_field_count || !binding_has_key(&binding->columns)
                                   : !has_all_key_fields(spec, change->row_schema);
    MessageKey key = {};
    if (is_key_required || spec->is_from_log) {
        Change decoded;
        if (!decode_key(ingestor, message, is_key_required, &decoded, error))
            return false;
        schemas.key = decoded.row_schema;
        if (!binding_cache_bind_row(&ingestor->bindings, schemas, error) ||
            !message_key_bind(&ingestor->bindings, &decoded, &ingestor->scratch, &key, error))
            return false;
    }
    binding = binding_cache_bind_row(&ingestor->bindings, schemas, error);
    if (!binding || !message_key_check_unchanged(ingestor->session, &key, error) ||
        !message_key_check_update(ingestor->session, binding, &key, change, error))
        return false;
    if (change->kind == CHANGE_DELETE)
        return (spec->delete_strategy == DELETES_IGNORE || message_key_check_delete(binding, &key, change, error)) &&
               ingest_change(ingestor, message, change, binding, &key, error);
    bool may_need_filling = change->key_changed || ingestor->session->layout->fold_options.truncation_count;
    if (may_need_filling && !key_change_fill_unchanged_values(ingestor, message, binding, change, is_deferred, error))
        return false;
    return (is_deferred && *is_deferred) || ingest_change(ingestor, message, change, binding, &key, error);
}

static bool transform_row(Ingestor *ingestor, const Message *message, Change *change, Error *error) {
    Change key = {};
    bool needs_key = ingestor->has_computed_key && ingestor->config->spec.is_from_log;
    return (!needs_key || decode_key(ingestor, message, false, &key, error)) &&
           message_transform_value(ingestor, change, key.source_schema, error);
}

static bool process_message(Ingestor *ingestor, const Message *message, bool *is_deferred, Error *error) {
    const PreparedMessage *prepared = message_transform_take(&ingestor->prepared, message);
    ingestor->prepared_key = prepared ? &prepared->key : nullptr;
    Change change;
    bool is_skipped;
    if (prepared)
        change = prepared->value;
    else if (!decode_with_retry(ingestor, ingest_decode_value, message, &change, error))
        return false;
    if (!binding_cache_check_record_type(&ingestor->bindings, change.row_schema, &is_skipped, error) ||
        (ingestor->transform && !prepared && change.row_schema && !is_skipped &&
         !transform_row(ingestor, message, &change, error)))
        return false;
    if (change.kind == CHANGE_CONTROL || is_skipped)
        return ingest_skip(ingestor, message);
    if (change.kind == CHANGE_TRUNCATE)
        return ingest_truncate(ingestor, message, &change, error);
    return change.row_schema ? process_row_change(ingestor, message, &change, is_deferred, error)
                             : process_rowless_change(ingestor, message, &change, error);
}

bool ingest_message(Ingestor *ingestor, const Message *message, bool *is_deferred, Error *error) {
    if (is_deferred)
        *is_deferred = false;
    return ingest_finish_record(ingestor, message, process_message(ingestor, message, is_deferred, error), error);
}

static bool select_replayed_topic(Ingestor *ingestor, Error *error) {
    Session *session = ingestor->session;
    const char *topic = config_find_topic_of_stream(ingestor->config, writers_get_stream(session->writers));
    if (ingestor->metadata.stream_name == topic)
        return true;
    StoredTopic stored;
    Db *db = pool_acquire(session->lease.pool, error);
    bool ok = db && topics_read(db, &session->arena, session->lease.state.id, topic, &stored, error);
    pool_release(session->lease.pool, db);
    if (ok)
        ingest_set_topic(ingestor, topic, stored.is_first);
    return ok;
}

bool ingest_replay_message(Ingestor *ingestor, const Message *message, bool *is_skipped, Error *error) {
    Writers *writers = ingestor->session->writers;
    ingestor->origin = ORIGIN_REPLAY;
    ingestor->rejector.has_accepted_record = true;
    writers_get_open_batch(writers, 0)->skipped_count = 0;
    bool ok = select_replayed_topic(ingestor, error) && process_message(ingestor, message, nullptr, error);
    *is_skipped = writers_get_open_batch(writers, 0)->skipped_count;
    arena_reset(&ingestor->arena);
    return ok;
}

void ingest_expire_schemas(Ingestor *ingestor) {
    decoder_expire_schemas(ingestor->topic->decoder);
}
