#include "consumer/pipeline/ingest_internal.h"

#include <stdlib.h>

#include "consumer/pipeline/message_key.h"
#include "consumer/pipeline/schema_store.h"

constexpr size_t MAX_TRANSFORM_BYTES = 2 << 20;

static Transform *create_transform(const Session *session) {
    const Runtime *runtime = session->job->runtime;
    size_t max_bytes = runtime->batch_bytes / 2 < MAX_TRANSFORM_BYTES ? runtime->batch_bytes / 2 : MAX_TRANSFORM_BYTES;
    return session->config->expression_count ? transform_new(session->config, runtime->config->conninfo, max_bytes)
                                             : nullptr;
}

static void add_known_field(Ingestor *ingestor, DecoderOptions *options, const char *name) {
    const Expression *expression = config_find_expression(ingestor->config, name);
    if (!config_find_metadata_column(ingestor->config, name) && (!expression || expression_names_own_field(expression)))
        arena_append(&ingestor->schema_arena, options->known_fields, options->known_field_count,
                     arena_strdup(&ingestor->schema_arena, name));
}

const DecoderOptions *ingest_get_decoder_options(Ingestor *ingestor) {
    const DimensionConfig *config = ingestor->config;
    const RowSchemaHistory *history = &ingestor->session->layout->row_schemas;
    if (config->decoding.serialization != SERIALIZATION_JSON && config->source == SOURCE_TOPIC)
        return &config->decoding;
    if (ingestor->decoding && ingestor->decoding_schema_count == history->count)
        return ingestor->decoding;
    DecoderOptions *options = arena_copy(&ingestor->schema_arena, &config->decoding, sizeof *options);
    for (size_t i = 0; history->count && i < history->schemas[history->count - 1].field_count; i++)
        add_known_field(ingestor, options, history->schemas[history->count - 1].fields[i]);
    for (const Expression *expression = config->expressions;
         expression < config->expressions + config->expression_count; expression++)
        for (size_t i = 0; i < expression->identifier_count; i++)
            if (spec_find_column(&config->spec, expression->identifiers[i]))
                add_known_field(ingestor, options, expression->identifiers[i]);
    ingestor->decoding_schema_count = history->count;
    return ingestor->decoding = options;
}

Ingestor *ingestor_new(Session *session, Error *error) {
    const DimensionConfig *config = session->config;
    Ingestor *ingestor = must_calloc(1, sizeof *ingestor);
    *ingestor = (Ingestor){.session = session,
                           .config = config,
                           .transform = create_transform(session),
                           .has_computed_key = config_has_computed_key(config),
                           .metadata = {.config = config, .run_id = session->job->run.id},
                           .bindings.session = session,
                           .router.session = session,
                           .rejector.session = session,
                           .source_tracker.session = session};
    /* A query's `lookback` returns the rejects of earlier runs again, which must not count for `stop_after_rejects`. */
    ingestor->rejector.has_accepted_record =
        config->source == SOURCE_QUERY && session->job->run.watermark_before != INSTANT_NONE;
    if (config->source != SOURCE_TOPIC)
        return ingestor;
    SchemaStore schema_store =
        schema_store_from_lease(&session->lease, session_get_options(session)->refreshes_schemas);
    ingestor->registry = registry_new(&session->job->runtime->config->registry, &schema_store);
    ingestor->topic = ingestor->topics = must_calloc(config->topic_count, sizeof *ingestor->topics);
    for (size_t i = 0; i < config->topic_count; i++) {
        if (!(ingestor->topics[i].decoder =
                  decoder_new(ingest_get_decoder_options(ingestor), ingestor->registry, config->topics[i], error))) {
            ingestor_free(ingestor);
            return nullptr;
        }
    }
    return ingestor;
}

void ingest_set_topic(Ingestor *ingestor, const char *topic, bool is_first) {
    size_t index = 0;
    while (strcmp(ingestor->config->topics[index], topic) != 0)
        index++;
    ingestor->topic = &ingestor->topics[index];
    ingestor->metadata.stream_name = ingestor->config->topics[index];
    /* They are identified by partition and offset alone. */
    ingestor->prepared.count = 0;
    source_tracker_set_topic(&ingestor->source_tracker, is_first ? nullptr : ingestor->config->topics[index]);
}

void ingest_release_resources(Ingestor *ingestor) {
    writers_release_buffers(ingestor->session->writers);
    registry_disconnect(ingestor->registry);
    if (ingestor->transform)
        transform_disconnect(ingestor->transform);
    arena_free(&ingestor->prepared.arena);
    ingestor->prepared = (PreparedMessages){};
    arena_free(&ingestor->arena);
}

void ingestor_free(Ingestor *ingestor) {
    if (!ingestor)
        return;
    for (size_t i = 0; ingestor->topics && i < ingestor->config->topic_count; i++) {
        decoder_free(ingestor->topics[i].decoder);
        buffer_free(&ingestor->topics[i].partition_message_times);
    }
    free(ingestor->topics);
    arena_free(&ingestor->metadata.arena);
    if (ingestor->registry)
        registry_free(ingestor->registry);
    transform_free(ingestor->transform);
    arena_free(&ingestor->prepared.arena);
    binding_cache_free(&ingestor->bindings);
    router_free(&ingestor->router);
    source_tracker_free(&ingestor->source_tracker);
    arena_free(&ingestor->arena);
    arena_free(&ingestor->schema_arena);
    buffer_free(&ingestor->scratch);

    free(ingestor);
}

Session *ingest_get_session(const Ingestor *ingestor) {
    return ingestor->session;
}

Router *ingest_get_router(Ingestor *ingestor) {
    return &ingestor->router;
}

SourceTracker *ingest_get_source_tracker(Ingestor *ingestor) {
    return &ingestor->source_tracker;
}

Transform *ingest_get_transform(const Ingestor *ingestor) {
    return ingestor->transform;
}

const ExpressionPlan *ingest_get_row_plan(Ingestor *ingestor, const RowSchema *row_schema, Error *error) {
    return transform_get_row_plan(ingestor->transform, row_schema, &ingestor->session->layout->row_schemas, error);
}

bool ingest_add_to_transform(Ingestor *ingestor, Arena *arena, Change *change, const RowSchema *key_schema,
                             Error *error) {
    const ExpressionPlan *plan = ingest_get_row_plan(ingestor, change->row_schema, error);
    if (!plan)
        return false;
    if (ingestor->has_computed_key && ingestor->config->spec.is_from_log) {
        if (change->kind == CHANGE_DELETE)
            change->values = message_key_mark_uncarried(arena, change->row_schema, key_schema, change->values);
        if (change->previous_values)
            change->previous_values =
                message_key_mark_uncarried(arena, change->row_schema, key_schema, change->previous_values);
    }
    transform_add(ingestor->transform, plan, arena, change);
    return true;
}

Arena *ingest_get_arena(Ingestor *ingestor) {
    return &ingestor->arena;
}

bool ingest_is_limit_reached(const Ingestor *ingestor) {
    const RunOptions *options = session_get_options(ingestor->session);
    return options->dry_run && ingestor->record_count >= options->max_dry_run_events;
}

bool ingest_reject(Ingestor *ingestor, const Message *message, const Error *cause, Error *error) {
    return rejector_add_reject(&ingestor->rejector, message, cause, ingestor->origin, error);
}

bool ingest_finish_record(Ingestor *ingestor, const Message *message, bool ok, Error *error) {
    ingestor->record_count++;
    ingestor->rejector.has_accepted_record |= ok;
    if (!ok && error->kind == ERROR_RECORD) {
        Error cause = *error;
        ok = ingest_reject(ingestor, message, &cause, error);
    } else if (!ok && error->kind != ERROR_TRANSIENT && error->kind != ERROR_FENCED &&
               ingestor->config->source == SOURCE_TOPIC) {
        rejector_add_location(&ingestor->rejector, message, error);
    }
    ingestor->rejector.event_digest = 0;
    arena_reset(&ingestor->arena);
    return ok;
}
