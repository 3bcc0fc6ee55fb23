#include "consumer/pipeline/ingest_change.h"

#include <assert.h>

#include "consumer/pipeline/event_time.h"
#include "consumer/pipeline/filter.h"
#include "consumer/pipeline/ingest_internal.h"
#include "scd/row_schema.h"

/* Whether messages arrive in the order of their partition's log. */
static bool is_reading_topic(const Ingestor *ingestor) {
    return ingestor->config->source == SOURCE_TOPIC && ingestor->origin == ORIGIN_SOURCE;
}

static void route_event(Ingestor *ingestor, const Event *event, const Value *key) {
    router_add_event(&ingestor->router, event, router_pack_key(&ingestor->router, key), ingestor->origin);
}

static EventKind get_event_kind(Ingestor *ingestor, const SchemaBinding *binding, const Change *change) {
    if (change->kind == CHANGE_TOMBSTONE)
        return EVENT_TOMBSTONE;
    if (change->kind == CHANGE_DELETE || (binding && ingest_matches_condition(ingestor, binding, DELETED_WHEN, change)))
        return EVENT_DELETE;
    return change->kind == CHANGE_READ ? EVENT_READ : EVENT_UPSERT;
}

/* Returns a row with only its key columns set, or nullptr. The first binding that has a value for a column sets it. */
static Value *bind_key(Ingestor *ingestor, const SchemaBinding *binding, const Value *values, const MessageKey *key,
                       Error *error) {
    const Layout *layout = ingestor->session->layout;
    Value *row = binding_new_row(layout, &ingestor->arena, layout->fold_options.column_count);
    bool ok = (!key->takes_precedence || binding_bind_key(key->binding, &ingestor->arena, key->values, row, error)) &&
              (!binding || binding_bind_key(&binding->columns, &ingestor->arena, values, row, error)) &&
              (!key->binding || binding_bind_key(key->binding, &ingestor->arena, key->values, row, error)) &&
              binding_check_key(layout, row, error);
    return ok ? row : nullptr;
}

static bool check_evaluated(const Ingestor *ingestor, const Change *change, Error *error) {
    const char *cause = change->source_schema ? transform_find_error(ingestor->config, change) : nullptr;
    if (!cause)
        return true;
    error_set(error, ERROR_RECORD, "%s", cause);
    error->code = ERROR_CODE_INCOMPATIBLE_VALUE;
    return fail_with_hint(error,
                          "Correct the SQL, or have the source send valid values of all the fields that it reads.");
}

/* JSON producers omit a field both for null and for no change, and neither can be assumed. A connector writes every
 * field of its table, so there an absent field is a dropped column. */
static bool check_absent_fields(const Ingestor *ingestor, const Value *row, Error *error) {
    const Layout *layout = ingestor->session->layout;
    MissingFieldStrategy strategy = layout->spec->missing_field_strategy;
    if (strategy == MISSING_FIELD_KEEP || (strategy == MISSING_FIELD_UNSET && layout->spec->is_from_log))
        return true;
    for (size_t i = layout->fold_options.key_column_count; i < layout->fold_options.column_count; i++) {
        if (row[i].size != SIZE_MISSING || layout->fold_options.columns[i].is_partial)
            continue;
        error_set(error, ERROR_FATAL, "the JSON object lacks the field \"%s\", and `missing_field` is %s",
                  mapping_get_source_field(&layout->mapping, i), strategy == MISSING_FIELD_FAIL ? "fail" : "not set");
        return fail_with_hint(error, "Set `missing_field: \"null\"` if the source omits null values, or "
                                     "`missing_field: keep` if it omits unchanged ones.");
    }
    return true;
}

/* If a value is invalid, a marker records the event's order among its ties, for a later replay of the reject. */
static bool bind_values(Ingestor *ingestor, const SchemaBinding *binding, const Change *change, Event *event,
                        Value *row, Error *error) {
    const FoldOptions *options = &ingestor->session->layout->fold_options;
    if (check_evaluated(ingestor, change, error) &&
        binding_bind_values(&binding->columns, &ingestor->arena, change->values, row, error)) {
        event->values = row;
        return !change->row_schema->is_sparse || ingestor->config->spec.missing_field_strategy == MISSING_FIELD_NULL ||
               check_absent_fields(ingestor, row, error);
    }
    bool is_replayable = ingestor->config->source != SOURCE_QUERY && !options->is_snapshot;
    if (options->order == ORDER_TIME && is_replayable && ingestor->origin == ORIGIN_SOURCE &&
        ingestor->rejector.has_accepted_record) {
        event->kind = EVENT_REJECT_MARKER;
        route_event(ingestor, event, row);
    }
    return false;
}

static Instant raise_partition_message_time(Ingestor *ingestor, const Message *message) {
    Buffer *times = &ingestor->topic->partition_message_times;
    while (times->size / sizeof(Instant) <= (size_t)message->partition)
        buffer_add(times, &(Instant){INSTANT_NONE}, sizeof(Instant));
    Instant *time = &((Instant *)times->data)[message->partition];
    return *time = message->timestamp > *time ? message->timestamp : *time;
}

static bool build_log_event(Ingestor *ingestor, const Message *message, const Change *change, const MessageKey *key,
                            LogEvent *log, Error *error) {
    bool is_in_order = is_reading_topic(ingestor);
    /* The time decides whether a lower position is a resend, so an implausible one must not be stored. */
    bool is_time_plausible = change->source_time <= event_time_get_read_time(ingestor->session, message) + DAY;
    *log =
        (LogEvent){.position = change->position,
                   .transaction = change->transaction,
                   .source_time = is_time_plausible ? change->source_time : INSTANT_NONE,
                   .message_time = is_in_order ? raise_partition_message_time(ingestor, message) : message->timestamp,
                   .row_digest = key->row_digest,
                   .key_changed = change->key_changed && !change->is_excluded,
                   .is_excluded_read = change->kind == CHANGE_READ && change->is_excluded};
    return change->kind == CHANGE_TOMBSTONE ||
           source_tracker_observe(&ingestor->source_tracker, message, change, is_in_order, &log->source_table, error);
}

static void track_partition_time(Ingestor *ingestor, Event *event) {
    if (!is_reading_topic(ingestor))
        return;
    Instant *max_time = &writers_get_read_offset(ingestor->session->writers, event->message.partition)->max_event_time;
    if (event->raises_watermark && event->time > *max_time)
        *max_time = event->time;
    if (!event->log)
        event->partition_max_time = *max_time > event->message.timestamp ? *max_time : event->message.timestamp;
}

/* An update that changes the dimension's key also deletes the previous key. */
static void delete_previous_key(Ingestor *ingestor, const SchemaBinding *binding, const Change *change,
                                const MessageKey *key, Event event) {
    if (!change->previous_values || key->is_dimension_key || !filter_applies_deletes(ingestor->session))
        return;
    const FoldOptions *options = &ingestor->session->layout->fold_options;
    Error ignored;
    const Value *previous = bind_key(ingestor, binding, change->previous_values, key, &ignored);
    const Value *current = previous ? bind_key(ingestor, binding, change->values, key, &ignored) : nullptr;
    bool is_changed = previous && !current;
    for (size_t i = 0; current && i < options->key_column_count; i++)
        is_changed |= !value_equal(options->columns[i].type, previous[i], current[i]);
    event.kind = EVENT_DELETE;
    event.time = event_time_from_log(ingestor->session, &event.message, change);
    event.is_uncounted = true;
    if (is_changed)
        route_event(ingestor, &event, previous);
}

/* A snapshot row that is not loaded must still prevent its key from being closed as absent. */
static void mark_key_present(Ingestor *ingestor, const SchemaBinding *binding, const Change *change,
                             const MessageKey *key, Event event) {
    Error ignored;
    const Value *row = change->snapshot_marker && is_reading_topic(ingestor)
                           ? bind_key(ingestor, binding, change->values, key, &ignored)
                           : nullptr;
    event.kind = EVENT_REJECT_MARKER;
    event.time = event_time_from_log(ingestor->session, &event.message, change);
    if (row)
        route_event(ingestor, &event, row);
}

/* If a producer renamed the field of `deleted_when`, its deletes would otherwise load as rows. */
static bool check_absent_condition_fields(const TableSpec *spec, const Change *change, Error *error) {
    for (const RequiredField *required = spec->required_fields;
         required < spec->required_fields + spec->required_field_count; required++) {
        size_t index = row_schema_find_field(change->row_schema, required->field);
        if (index == NO_COLUMN || change->values[index].size != SIZE_MISSING)
            continue;
        error_set(error, ERROR_FATAL, "the JSON object lacks the field \"%s\", which `%s` reads", required->field,
                  required->setting);
        return fail_with_hint(error, "If objects without it never match, add `optional: true` to `%s`.",
                              required->setting);
    }
    return true;
}

/* An erasure finds a reject by its key. */
static void identify_rejected_key(Ingestor *ingestor, const SchemaBinding *binding, const Change *change,
                                  const MessageKey *key, const Event *event) {
    Error ignored;
    const Value *row = bind_key(ingestor, binding, change->values, key, &ignored);
    if (row)
        rejector_set_key(&ingestor->rejector, event, router_pack_key(&ingestor->router, row));
}

static FilterAction check_conditions(Ingestor *ingestor, const SchemaBinding *binding, const Change *change,
                                     Error *error) {
    if (change->kind != CHANGE_UPSERT && change->kind != CHANGE_READ)
        return FILTER_ACCEPT;
    assert(binding);
    if (ingest_matches_condition(ingestor, binding, SKIPPED_WHEN, change))
        return FILTER_SKIP;
    if (change->row_schema->is_sparse && !check_absent_condition_fields(&ingestor->config->spec, change, error))
        return FILTER_REJECT;
    if (!ingest_matches_condition(ingestor, binding, REJECTED_WHEN, change))
        return FILTER_ACCEPT;
    error_set(error, ERROR_RECORD, "field \"%s\" meets `rejected_when`", ingestor->config->rejected_when.field);
    return FILTER_REJECT;
}

bool ingest_is_excluded_without_key(Ingestor *ingestor, const Change *change) {
    if (!change->is_excluded)
        return false;
    /* A key that the record omits may still have a row. */
    const Binding *binding = &binding_cache_find(&ingestor->bindings, change->row_schema)->columns;
    for (size_t i = 0; i < binding->layout->fold_options.key_column_count; i++)
        if (binding->field_indexes[i] == NO_COLUMN || value_is_unresolved(change->values[binding->field_indexes[i]]))
            return false;
    return true;
}

/* Sets `dated_key` to the key's values once `event` has its time. */
static FilterAction complete_event(Ingestor *ingestor, const Change *change, const SchemaBinding *binding,
                                   const MessageKey *key, Event *event, const Value **dated_key, Error *error) {
    const Session *session = ingestor->session;
    FilterAction action = check_conditions(ingestor, binding, change, error);
    if (action != FILTER_ACCEPT)
        return action;
    event->kind = get_event_kind(ingestor, binding, change);
    action = event_has_values(event) ? FILTER_ACCEPT : filter_check_delete(session, error);
    if (action != FILTER_ACCEPT)
        return action;
    if (change->is_excluded) {
        event->kind = EVENT_DELETE;
        if (!filter_check_where(session, error))
            return FILTER_REJECT;
    }
    Value *row = bind_key(ingestor, binding, change->values, key, error);
    if (!row && ingest_is_excluded_without_key(ingestor, change))
        return FILTER_SKIP;
    if (!row || !event_time_assign(session, binding, change, event, error))
        return FILTER_REJECT;
    *dated_key = row;
    track_partition_time(ingestor, event);
    action = filter_check_event_time(session, event, ingestor->origin, error);
    if (action == FILTER_ACCEPT &&
        (!event_time_read_variables(session, &ingestor->arena, binding, change, event, error) ||
         (event_has_values(event) && !bind_values(ingestor, binding, change, event, row, error))))
        action = FILTER_REJECT;
    return action;
}

bool ingest_preview_upsert(Ingestor *ingestor, const Message *message, const Change *change, Event *upsert) {
    Error ignored; /* the load reports it */
    const Value *key;
    const SchemaBinding *binding = binding_cache_find(&ingestor->bindings, change->row_schema);
    *upsert = event_make(EVENT_UPSERT, INSTANT_NONE, message);
    return complete_event(ingestor, change, binding, &(MessageKey){}, upsert, &key, &ignored) == FILTER_ACCEPT &&
           upsert->kind == EVENT_UPSERT;
}

/* Completes `event`, and routes it if the result is FILTER_ACCEPT. */
static FilterAction route_change(Ingestor *ingestor, const Change *change, const SchemaBinding *binding,
                                 const MessageKey *key, Event *event, Error *error) {
    const Value *row = nullptr;
    FilterAction action = complete_event(ingestor, change, binding, key, event, &row, error);
    if (action == FILTER_ACCEPT) {
        route_event(ingestor, event, row);
    } else if (row && ingestor->config->source != SOURCE_TOPIC && spec_has_row_dates(&ingestor->config->spec)) {
        Bytes packed_key = router_pack_key(&ingestor->router, row);
        ingestor->rejector.event_digest =
            reject_compute_event_digest(XXH3_128bits(packed_key.data, packed_key.size), event->time);
    }
    return action;
}

bool ingest_change(Ingestor *ingestor, const Message *message, const Change *change, const SchemaBinding *binding,
                   const MessageKey *key, Error *error) {
    Event event = event_make(EVENT_UPSERT, INSTANT_NONE, message);
    LogEvent log;
    if (ingestor->config->spec.is_from_log) {
        if (!build_log_event(ingestor, message, change, key, &log, error))
            return false;
        event.log = &log;
        delete_previous_key(ingestor, binding, change, key, event);
    }
    FilterAction action = route_change(ingestor, change, binding, key, &event, error);
    if (action != FILTER_ACCEPT && change->kind == CHANGE_READ)
        mark_key_present(ingestor, binding, change, key, event);
    if (action == FILTER_SKIP)
        router_count_skipped(&ingestor->router, message);
    if (action == FILTER_REJECT)
        identify_rejected_key(ingestor, binding, change, key, &event);
    return action != FILTER_REJECT;
}
