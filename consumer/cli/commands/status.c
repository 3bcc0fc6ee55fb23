/* tidemark status: each dimension's state from PostgreSQL, and its lag from Kafka. */
#include "scd/state/status.h"
#include "base/core/log.h"
#include "base/terminal/output.h"
#include "consumer/cli/commands/command.h"
#include "consumer/cli/table_inspector.h"
#include "consumer/sources/topic/peek.h"
#include "scd/state/offsets.h"
#include "scd/table/layout_open.h"
#include "scd/table/lookup_queries.h"

typedef struct {
    const LookupSpec *spec;
    int64_t unresolved_count, pending_key_count;
    bool is_behind;
} LookupSummary;

typedef struct {
    const DimensionConfig *config;
    const char *state;
    LookupSummary *lookups;
    size_t lookup_count;
    StoredStatus stored;
    int64_t lag; /* -1 if unknown */
    const char *lag_error;
    json_t *partitions;
} Status;

typedef struct {
    Arena arena;
    const Config *config;
    Db *db;
    KafkaClient kafka;
    Error kafka_error; /* once it is set, no further request is sent */
} StatusContext;

static const char *get_state_name(const Status *status, bool is_owner_alive) {
    if (is_owner_alive)
        return status->stored.last_error ? "waiting" : "running";
    if (status->stored.run_outcome &&
        (strcmp(status->stored.run_outcome, "running") == 0 || strcmp(status->stored.run_outcome, "interrupted") == 0))
        return "interrupted";
    if (status->stored.last_error)
        return "failed";
    return !status->stored.run_outcome ? "new" : status->config->source == SOURCE_TOPIC ? "stopped" : "done";
}

static bool query_topic_offsets(StatusContext *context, Status *status, const char *name, TopicPeek *topic) {
    Error cause = context->kafka_error;
    if (!cause.kind && (context->kafka.handle || topic_peek_connect(&context->kafka, context->config, &cause)) &&
        topic_peek_open(&context->kafka, &context->arena, name, topic, &cause))
        return true;
    if (cause.kind != ERROR_FATAL)
        context->kafka_error = cause;
    log_mask_secrets(&cause);
    status->lag_error = arena_printf(&context->arena, "%s", cause.message);

    return false;
}

/* The offsets are read before the ends, so that a busy topic cannot show a lag below zero. */
static bool add_lag(StatusContext *context, const DimensionState *state, const char *name, Status *status,
                    Error *error) {
    PartitionSummary *summaries = nullptr;
    size_t count = 0;
    TopicPeek topic;
    if (state->id && !offsets_read_summaries(context->db, &context->arena, state->id, name, &summaries, &count, error))
        return false;
    if (!query_topic_offsets(context, status, name, &topic))
        return true;
    int64_t *next_offsets = arena_copy(&context->arena, topic.first_offsets, topic.partition_count * sizeof(int64_t));
    for (size_t i = 0; i < count; i++)
        if (summaries[i].partition < topic.partition_count)
            next_offsets[summaries[i].partition] = summaries[i].min_next_offset;
    for (size_t i = 0; i < topic.partition_count; i++) {
        if (next_offsets[i] > topic.end_offsets[i] || next_offsets[i] < topic.first_offsets[i])
            status->lag_error = arena_printf(
                &context->arena, "the stored offset of topic \"%s\" partition %zu is outside the log", name, i);
        status->lag += topic.end_offsets[i] - next_offsets[i];
        json_array_append_new(status->partitions,
                              json_pack("{sssisIsI}", "topic", name, "partition", (int)i, "next_offset",
                                        (json_int_t)next_offsets[i], "end_offset", (json_int_t)topic.end_offsets[i]));
    }
    return true;
}

static bool read_lookups(StatusContext *context, Status *status, Error *error) {
    const Layout *layout = layout_inspect(context->db, &status->config->spec, error);
    bool ok = layout;
    for (size_t i = 0; ok && i < layout->lookup_count; i++) {
        const Lookup *lookup = &layout->lookups[i];
        LookupStatus stored;
        bool has_column = !layout->columns[lookup->column]->is_planned;
        SCOPED_RESULT count =
            db_query(context->db, error,
                     has_column ? lookup_build_unresolved_count_query(&context->arena, layout, lookup) : "select 0");
        ok = count && lookup_read_status(context->db, &context->arena, layout, lookup, &stored, error);
        if (ok)
            arena_append(&context->arena, status->lookups, status->lookup_count,
                         (LookupSummary){lookup->spec, db_get_number(count, 0, 0), stored.pending_key_count,
                                         !stored.is_checked || stored.pending_key_count});
    }
    layout_free(layout);
    return ok;
}

static bool read_status(StatusContext *context, const DimensionConfig *config, Status *status, Error *error) {
    DimensionState state;
    *status = (Status){.config = config, .partitions = json_array()};
    if (!dimension_state_read(context->db, &context->arena, &config->spec, &state, error) ||
        !status_read_stored(context->db, &context->arena, state.id, config->variables[0].name, &status->stored, error))
        return false;
    status->state = get_state_name(status, state.is_owner_alive);
    /* A layout that cannot be read stops the dimension too, so `last_error` reports it. */
    Error cause;
    if (config->spec.lookup_count && state.settings && !read_lookups(context, status, &cause))
        log_error(LOG_LEVEL_WARNING, config->spec.name, &cause);
    for (size_t i = 0; i < config->topic_count; i++)
        if (!add_lag(context, &state, config->topics[i], status, error))
            return false;
    if (status->lag_error || !config->topic_count)
        status->lag = -1;
    return true;
}

static json_t *convert_status_to_json(const Status *status) {
    json_t *run = !status->stored.run_outcome
                      ? json_null()
                      : json_pack("{sssoso}", "outcome", status->stored.run_outcome, "started_at",
                                  json_from_instant(status->stored.run_started_at), "ended_at",
                                  json_from_instant(status->stored.run_ended_at));
    json_t *lookups = json_array();
    for (const LookupSummary *lookup = status->lookups; lookup && lookup < status->lookups + status->lookup_count;
         lookup++)
        json_array_append_new(lookups, json_pack("{sososIsbsI}", "column", json_from_text(lookup->spec->column_name),
                                                 "dimension", json_from_text(lookup->spec->parent->name), "unresolved",
                                                 (json_int_t)lookup->unresolved_count, "behind", lookup->is_behind,
                                                 "pending_keys", (json_int_t)lookup->pending_key_count));
    return json_pack("{sosssosososIsososososo}", "dimension", json_from_text(status->config->spec.name), "state",
                     status->state, "lag", status->lag < 0 ? json_null() : json_integer(status->lag), "lag_error",
                     json_from_text(status->lag_error), "watermark", json_from_instant(status->stored.watermark),
                     "rejects", (json_int_t)status->stored.reject_count, "last_run", run, "last_error",
                     json_from_text(status->stored.last_error), "last_error_at",
                     json_from_instant(status->stored.last_error_at), "partitions", json_incref(status->partitions),
                     "lookups", lookups);
}

static void add_row(TextTable *table, const Status *status) {
    text_table_add_text(table, status->config->spec.name);
    text_table_add_text(table, status->state);
    if (status->stored.last_error)
        text_table_set_bold(table);
    text_table_add_text(table, status->lag >= 0 ? format_count(status->lag).text : status->lag_error ? "?" : "-");
    text_table_add_text(table, status->stored.watermark == INSTANT_NONE
                                   ? "-"
                                   : instant_format(instant_floor(status->stored.watermark, SECOND)).text);
    text_table_add_text(table, format_count(status->stored.reject_count).text);
    if (status->stored.run_started_at == INSTANT_NONE)
        text_table_add_text(table, "-");
    else
        text_table_printf(
            table, "%s %s ago", status->stored.run_ended_at == INSTANT_NONE ? "began" : "ended",
            format_duration(instant_now() - (status->stored.run_ended_at == INSTANT_NONE ? status->stored.run_started_at
                                                                                         : status->stored.run_ended_at))
                .text);
    text_table_end_row(table);
}

static void print_lookup(const char *dimension_name, const LookupSummary *lookup) {
    if (lookup->unresolved_count)
        output_print_line("%s: %s is unresolved in %s row%s, for which %s has no row in force", dimension_name,
                          lookup->spec->column_name, format_count(lookup->unresolved_count).text,
                          get_plural_suffix(lookup->unresolved_count), lookup->spec->parent->name);
    if (lookup->pending_key_count)
        output_print_line("%s: %s is behind by %s changed key%s of %s", dimension_name, lookup->spec->column_name,
                          format_count(lookup->pending_key_count).text, get_plural_suffix(lookup->pending_key_count),
                          lookup->spec->parent->name);
    else if (lookup->is_behind)
        output_print_line("%s: %s is behind until its rows are checked against %s", dimension_name,
                          lookup->spec->column_name, lookup->spec->parent->name);
}

static void print_table(const Status *statuses, size_t count) {
    TextTable table = {};
    text_table_add_header(&table, "DIMENSION|STATE|>LAG|WATERMARK|>REJECTS|LAST RUN");
    for (size_t i = 0; i < count; i++)
        add_row(&table, &statuses[i]);
    text_table_print(&table);
    for (const Status *status = statuses; status < statuses + count; status++) {
        if (status->stored.last_error || status->lag_error)
            output_print_line("%s", "");
        if (status->stored.last_error) {
            output_print_line("%s: last error, %s ago:", status->config->spec.name,
                              format_duration(instant_now() - status->stored.last_error_at).text);
            output_print_block("  ", status->stored.last_error, "");
        }
        if (status->lag_error)
            output_print_line("%s: the lag is unknown: %s", status->config->spec.name, status->lag_error);
        for (size_t i = 0; i < status->lookup_count; i++)
            print_lookup(status->config->spec.name, &status->lookups[i]);
    }
}

ExitStatus command_status(const Invocation *invocation) {
    const Config *config = invocation->config;
    Error error;
    const DimensionConfig *dimensions =
        invocation->dimension ? config_find_dimension(config, invocation->dimension, &error) : config->dimensions;
    size_t count = invocation->dimension ? 1 : config->dimension_count;
    if (!dimensions)
        return command_report_error(&error);
    StatusContext context = {.config = config, .db = inspect_connect(config->conninfo, &error)};
    Status *statuses = arena_array(&context.arena, Status, count);
    bool ok = context.db;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_status(&context, &dimensions[i], &statuses[i], &error);
    if (ok && invocation->json) {
        json_t *list = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(list, convert_status_to_json(&statuses[i]));
        output_print_json(list);
    } else if (ok) {
        print_table(statuses, count);
    }
    for (size_t i = 0; i < count; i++)
        json_decref(statuses[i].partitions);
    kafka_close(&context.kafka);
    PQfinish(context.db);
    arena_free(&context.arena);
    return ok ? EXIT_DONE : command_report_error(&error);
}
