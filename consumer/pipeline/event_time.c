#include "consumer/pipeline/event_time.h"
#include "consumer/config/variable_value.h"

/* Sets `time` to INSTANT_NONE if the field is missing, NULL or empty. */
static bool read_time_field(const TableSpec *spec, const Change *change, size_t field_index, Instant *time,
                            Error *error) {
    Value value = field_index == NO_COLUMN ? NULL_VALUE : change->values[field_index];
    *time = INSTANT_NONE;
    if (value.size == SIZE_NULL || value_is_unresolved(value) || value.size == 0)
        return true;
    const Field *field = &change->row_schema->fields[field_index];
    if (value.size == SIZE_INVALID)
        error_set(error, ERROR_RECORD, "%s", (const char *)value.data);
    else if (value_to_instant(field->type, value, &spec->parse_options, time, error))
        return true;
    error->kind = ERROR_RECORD;
    return fail_with_context(error, "field \"%s\"", field->name);
}

static bool read_variable(const TableSpec *spec, const VariableConfig *variable, Arena *arena, const Change *change,
                          size_t field_index, int64_t *value, Error *error) {
    const Field *field = &change->row_schema->fields[field_index];
    if (variable->is_integer)
        return variable_convert_integer(arena, field->type, change->values[field_index], value, error) ||
               fail_with_context(error, "field \"%s\"", field->name);
    if (read_time_field(spec, change, field_index, value, error))
        return true;
    if (type_kind_is_number(field->type.kind) || field->type.kind == TYPE_BYTEA)
        error_set_hint(error, "If it is not a date, set `type: bigint` for the variable. Otherwise set `date_format` "
                              "or `updated_at.unit`.");
    return false;
}

Instant event_time_get_read_time(const Session *session, const Message *message) {
    return session->config->source == SOURCE_TOPIC ? message->timestamp : session->job->run.start_time;
}

Instant event_time_from_log(const Session *session, const Message *message, const Change *change) {
    bool is_future = change->source_time > event_time_get_read_time(session, message) + MAX_CLOCK_SKEW_US &&
                     !session->config->applies_future_events;
    return change->source_time == INSTANT_NONE || is_future ? message->timestamp : change->source_time;
}

/* Returns INSTANT_NONE unless `time` was parsed from a local time that occurs twice. */
static Instant find_repeated_period_end(const TableSpec *spec, const Change *change, size_t field_index, Instant time) {
    ParseOptions utc = spec->parse_options;
    Instant end = utc.zone ? zone_get_repeated_period_end(utc.zone, time) : INSTANT_NONE, time_in_utc;
    Error ignored;
    utc.zone = nullptr;
    bool is_local_time = end != INSTANT_NONE &&
                         value_to_instant(change->row_schema->fields[field_index].type, change->values[field_index],
                                          &utc, &time_in_utc, &ignored) &&
                         time_in_utc != time;
    return is_local_time ? end : INSTANT_NONE;
}

bool event_time_assign(const Session *session, const SchemaBinding *binding, const Change *change, Event *event,
                       Error *error) {
    const DimensionConfig *config = session->config;
    const TableSpec *spec = &config->spec;
    event->time = spec->is_from_log ? event_time_from_log(session, &event->message, change) : event->message.timestamp;
    event->raises_watermark = event->kind != EVENT_TOMBSTONE;
    if (spec->is_from_log || !spec->updated_at || event->kind == EVENT_TOMBSTONE)
        return true;
    Instant time;
    if (!read_time_field(spec, change, binding->date_field, &time, error))
        return false;
    if (time == INSTANT_NONE && config->file_date)
        return true;
    if (event->kind == EVENT_DELETE && (time == INSTANT_NONE || time == 0)) {
        event->kind = EVENT_TOMBSTONE;
        event->raises_watermark = false;
        return true;
    }
    if (time == INSTANT_NONE) {
        error_set(error, ERROR_RECORD, "field \"%s\" is %s, so the change has no date", spec->updated_at,
                  binding->date_field == NO_COLUMN ? "missing" : "NULL");
        return fail_with_hint(error, "Set the field at the source, and send the row again.");
    }
    Instant read_time =
        spec->is_snapshot ? event->message.timestamp : event_time_get_read_time(session, &event->message);
    if (time > read_time + DAY && !config->applies_future_events) {
        error_set(error, ERROR_RECORD, "field \"%s\" is %s, more than a day after it was sent (%s)", spec->updated_at,
                  instant_format(time).text, instant_format(read_time).text);
        return fail_with_hint(error,
                              "Correct the date at the source. If future dates are intended, set `future: apply`.");
    }
    event->time = time;
    event->repeated_period_end = find_repeated_period_end(spec, change, binding->date_field, time);
    event->may_be_reread =
        config->source == SOURCE_QUERY && !spec->is_snapshot &&
        (time <= session->job->run.watermark_before || time <= session->lease.state.published_watermark);
    return true;
}

bool event_time_read_variables(const Session *session, Arena *arena, const SchemaBinding *binding, const Change *change,
                               Event *event, Error *error) {
    size_t count = session->config->variable_count - 1;
    Instant *dates = count ? arena_alloc(arena, count * sizeof *dates) : nullptr;
    event->dates = dates;
    bool has_values = change->row_schema && change->kind != CHANGE_DELETE;
    for (size_t i = 0; i < count; i++) {
        size_t field = has_values ? binding->variable_fields[i + 1] : NO_COLUMN;
        dates[i] = INSTANT_NONE;
        if (field != NO_COLUMN && !read_variable(&session->config->spec, &session->config->variables[i + 1], arena,
                                                 change, field, &dates[i], error))
            return false;
    }
    return true;
}
