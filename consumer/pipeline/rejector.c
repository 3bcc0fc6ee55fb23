#include "consumer/pipeline/rejector.h"

#include "base/core/log.h"
#include "consumer/pipeline/dry_run.h"
#include "consumer/pipeline/router.h"
#include "scd/store/erasure_filter.h"
#include "scd/table/redaction.h"

constexpr int64_t REJECT_LOG_INTERVAL_US = 10 * SECOND;

void rejector_add_location(const Rejector *rejector, const Message *message, Error *error) {
    const DimensionConfig *config = rejector->session->config;
    if (config->source == SOURCE_TOPIC)
        error_add_context(error, "topic \"%s\" partition %d offset %lld",
                          config_find_topic_of_stream(config, writers_get_stream(rejector->session->writers)),
                          message->partition, (long long)message->offset);
    else if (rejector->path)
        error_add_context(error, "%s: line %lld", rejector->path, (long long)message->line_number);
    else if (message->key.size && !config->spec.mask_secret)
        error_add_context(error, "the query's row with %.*s", (int)message->key.size, (const char *)message->key.data);
    else if (rejector->row)
        error_add_context(error, "a row of the query");
}

static void log_reject(Rejector *rejector, const Message *message, const Error *cause, EventOrigin origin) {
    const char *dimension_name = rejector->session->config->spec.name;
    Error warning = *cause;
    rejector_add_location(rejector, message, &warning);
    int64_t now_us = monotonic_now();
    if (session_get_options(rejector->session)->dry_run) {
        dry_run_print_reject(dimension_name, &warning);
    } else if (origin == ORIGIN_REPLAY || now_us - rejector->logged_at_us > REJECT_LOG_INTERVAL_US) {
        rejector->logged_at_us = now_us;
        error_add_context(&warning, "rejected");
        log_error(LOG_LEVEL_WARNING, dimension_name, &warning);
    }
}

static bool report_only_rejects(const Rejector *rejector, const Message *message, const Error *cause, Error *error) {
    *error = *cause;
    rejector_add_location(rejector, message, error);
    error_add_context(error, "stopped because the first %lld were all rejects; the last",
                      (long long)rejector->reject_count);
    error->kind = ERROR_FATAL;
    error->code = ERROR_CODE_ONLY_REJECTS;
    return fail_with_hint(error, "%.800s%sTo store them all as rejects and continue, set `stop_after_rejects: 0`.",
                          cause->hint, *cause->hint ? " " : "");
}

/* Shows the values as they were read, from which an expression's error can be reproduced. */
static void format_row(Buffer *text, const Change *row) {
    const RowSchema *row_schema = row->source_schema ? row->source_schema : row->row_schema;
    const Value *values = row->source_schema ? row->source_values : row->values;
    for (size_t i = 0; i < row_schema->field_count; i++) {
        buffer_printf(text, "%s%s=", i ? ", " : "", row_schema->fields[i].name);
        if (values[i].size < 0)
            buffer_add_text(text, "NULL");
        else
            value_format(text, row_schema->fields[i].type, values[i]);
    }
}

static const char *get_reload_hint(const DimensionConfig *config) {
    if (config->source == SOURCE_TOPIC)
        return "Then run `tidemark rejects replay`.";
    return config->source == SOURCE_QUERY && !config->spec.is_snapshot
               ? "Then run again, with --set to move the watermark back before the row."
               : "Then run again.";
}

void rejector_set_key(Rejector *rejector, const Event *event, Bytes packed_key) {
    rejector->keyed_event = event_make(event->kind, event->time, &event->message);
    rejector->keyed_event.key = packed_key;
}

/* Returns an event for `message`, which has a key and a time only if rejector_set_key gave them. */
static Event take_rejected_event(Rejector *rejector, const Message *message) {
    Event event = rejector->keyed_event;
    rejector->keyed_event = (Event){};
    bool is_same_message = event.message.partition == message->partition && event.message.offset == message->offset;
    return event.key.data && is_same_message ? event : event_make(EVENT_UPSERT, INSTANT_NONE, message);
}

bool rejector_add_reject(Rejector *rejector, const Message *message, const Error *cause, EventOrigin origin,
                         Error *error) {
    const Session *session = rejector->session;
    Event event = take_rejected_event(rejector, message);
    RejectAction action = erasure_filter_reject(session->layout, writers_get_stream(session->writers), &event);
    if (action == REJECT_DROP) {
        router_count_skipped(&(Router){.session = rejector->session}, message);
        return true;
    }
    Error reason = *cause;
    if (cause->code == ERROR_CODE_INCOMPATIBLE_VALUE)
        error_set_hint(&reason, "%.900s %s", cause->hint, get_reload_hint(session->config));
    bool is_redacted = action == REJECT_REDACT || session->config->spec.mask_secret;
    Message stored = *message;
    if (is_redacted) {
        redact_error(session->layout, &reason);
        redact_message(&stored);
    }
    if (!rejector->has_accepted_record && origin != ORIGIN_RETRY &&
        ++rejector->reject_count == session->config->stop_after_rejects)
        return report_only_rejects(rejector, &stored, &reason, error);
    log_reject(rejector, &stored, &reason, origin);
    Buffer row_text = {};
    if (!is_redacted && !message->value.data && rejector->row) {
        format_row(&row_text, rejector->row);
        stored.value = (Bytes){row_text.data, row_text.size};
    }
    for (size_t i = 0; i < writers_get_count(session->writers); i++) {
        Batch *batch = writers_get_open_batch(session->writers, i);
        Message copy = message_copy(&batch->arena, &stored);
        batch_add_reject(batch, &copy, &reason, false, rejector->event_digest)->key_digest =
            event.key.data ? reject_get_key_digest(XXH3_128bits(event.key.data, event.key.size)) : 0;
    }
    buffer_free(&row_text);
    return true;
}
