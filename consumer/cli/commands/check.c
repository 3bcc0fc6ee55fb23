/* tidemark check: tries everything that a run needs, once, and writes nothing. */
#include "consumer/cli/commands/check.h"

#include "base/core/log.h"
#include "base/terminal/output.h"
#include "consumer/cli/commands/command.h"
#include "consumer/cli/table_inspector.h"
#include "consumer/kafka/admin.h"
#include "consumer/sources/source.h"
#include "consumer/sources/topic/peek.h"
#include "scd/row_schema.h"

constexpr int METADATA_TIMEOUT_MS = 3000;

static void print_finding(const char *status_label, const char *subject, const Error *finding) {
    Error masked = *finding;
    log_mask_secrets(&masked);
    output_print_line("%-8s %s: %s", status_label, subject, masked.message);
    if (*masked.hint)
        output_print_line("%-8s hint: %s", "", masked.hint);
}

void check_report_problem(CheckContext *context, const char *subject, const Error *problem) {
    context->problem_count++;
    context->has_config_error |= problem->kind == ERROR_CONFIG;
    print_finding("PROBLEM", subject, problem);
}

void check_report_warning(const char *subject, const Error *advice) {
    print_finding("warning", subject, advice);
}

static bool check_writable(Db *db, Error *error) {
    SCOPED_RESULT is_read_only = db_query(db, error,
                                          "select pg_is_in_recovery() or reset_val = 'on' from pg_settings "
                                          "where name = 'default_transaction_read_only'");
    if (is_read_only && db_get_bool(is_read_only, 0, 0)) {
        error_set(error, ERROR_FATAL, "the connection is read-only");
        return fail_with_hint(error, "Point `postgres` at the primary, with a role that may write.");
    }
    return is_read_only;
}

static void check_postgres(CheckContext *context) {
    Error error;
    Db *db = context->db = inspect_connect(context->config->conninfo, &error);
    if (db && check_writable(db, &error))
        output_print_line("ok       postgres: version %d, database %s, role %s", PQserverVersion(db) / 10000, PQdb(db),
                          PQuser(db));
    else
        check_report_problem(context, "postgres", &error);
}

static bool count_brokers(KafkaClient *kafka, int *count, Error *error) {
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(kafka->handle, 0, nullptr, &metadata, METADATA_TIMEOUT_MS);
    if (code)
        return kafka_report_error(kafka, code, "reach Kafka", error);
    *count = metadata->broker_cnt;
    rd_kafka_metadata_destroy(metadata);
    return true;
}

static void check_kafka(CheckContext *context) {
    Error error;
    int brokers = 0;
    if (topic_peek_connect(&context->kafka, context->config, &error) &&
        count_brokers(&context->kafka, &brokers, &error)) {
        output_print_line("ok       kafka: %d broker%s", brokers, get_plural_suffix(brokers));
        return;
    }
    check_report_problem(context, "kafka", &error);
    kafka_close(&context->kafka);
}

/* Sends the same request as a run, so it needs no other permission. "No such schema" also proves connectivity. */
static void check_registry(CheckContext *context) {
    Error error;
    Buffer schema = {};
    Registry *registry = registry_new(&context->config->registry, nullptr);
    context->is_registry_down =
        !registry_find_schema(registry, (SchemaId){.kind = SCHEMA_ID_CONTENT, .number = 1}, nullptr, &schema, &error) &&
        error.kind != ERROR_RECORD;
    if (context->is_registry_down)
        check_report_problem(context, "registry", &error);
    else
        output_print_line("ok       registry: it answers");
    registry_free(registry);
    buffer_free(&schema);
}

/* A dimension that has streamed will read the newest messages next, so those are sampled. */
static bool has_streamed(const CheckContext *context, Arena *arena, const TableSpec *spec) {
    DimensionState state;
    Error ignored;
    return context->db && dimension_state_read(context->db, arena, spec, &state, &ignored) && state.has_streamed;
}

static bool check_topic(CheckContext *context, const char *topic, Arena *arena, Error *error) {
    TopicPeek peek;
    if (!topic_peek_open(&context->kafka, arena, topic, &peek, error))
        return false;
    output_print_line("ok       topic: %s has %zu partition%s", topic, peek.partition_count,
                      get_plural_suffix((int64_t)peek.partition_count));
    if (kafka_get_compaction(&context->kafka, topic) == COMPACTION_ENABLED) {
        Error warning;
        error_set(&warning, ERROR_NONE, "%s is compacted, which can remove versions before they are read", topic);
        error_set_hint(&warning, "Set its min.compaction.lag.ms above the longest time that tidemark may be behind.");
        check_report_warning("topic", &warning);
    }
    return true;
}

static bool check_topics(CheckContext *context, const DimensionConfig *dimension, Arena *arena, Error *error) {
    for (size_t i = 0; i < dimension->topic_count; i++)
        if (!check_topic(context, dimension->topics[i], arena, error))
            return false;
    return true;
}

static void check_source(CheckContext *context, const DimensionConfig *dimension, Sample *sample) {
    const char *subject = source_get(dimension->source)->name;
    bool is_topic = dimension->source == SOURCE_TOPIC, can_decode = !is_topic || !context->is_registry_down;
    Arena arena = {};
    Error error;
    SampleRequest request = {.config = context->config,
                             .dimension = dimension,
                             .prefers_newest = is_topic && has_streamed(context, &arena, &dimension->spec),
                             .needs_only_schema = true};
    if (is_topic && !context->kafka.handle) {
        output_print_line("skipped  messages: Kafka is needed");
    } else if (!check_topics(context, dimension, &arena, &error) ||
               (can_decode && !source_read_sample(&request, sample, &error))) {
        check_report_problem(context, subject, &error);
    } else if (!can_decode) {
        output_print_line("skipped  messages: the registry is needed");
    } else if (!sample->schemas.row) {
        output_print_line("skipped  %s: there is no row yet, so the fields are not known", subject);
    } else if (dimension->source == SOURCE_QUERY) {
        output_print_line("ok       query: it gives %zu columns", sample->schemas.row->field_count);
    } else {
        output_print_line("ok       %s: read %zu row%s%s%s", subject, sample->row_count,
                          get_plural_suffix((int64_t)sample->row_count), sample->file ? " of " : "",
                          sample->file ? file_reader_get_format_name(sample->file) : "");
    }
    if (sample->unreadable_count && sample->row_count) {
        error_add_context(&sample->first_read_error, "%zu would be rejected, such as", sample->unreadable_count);
        check_report_warning(subject, &sample->first_read_error);
    }
    if (sample->invalid_value_count) {
        error_set(&error, ERROR_NONE, "%zu of the values would be rejected, such as: %s", sample->invalid_value_count,
                  sample->first_invalid_cause);
        check_report_warning(subject, &error);
    }
    arena_free(&arena);
}

static void check_variable_types(CheckContext *context, const DimensionConfig *dimension, const RowSchema *row_schema) {
    const ParseOptions *parse_options = &dimension->spec.parse_options;
    for (size_t i = 1; i < dimension->variable_count; i++) {
        const VariableConfig *variable = &dimension->variables[i];
        size_t field = row_schema_find_field(row_schema, variable->field);
        if (field == NO_COLUMN)
            continue;
        Type type = row_schema->fields[field].type;
        bool is_number = type.kind == TYPE_BYTEA || (type_kind_is_number(type.kind) &&
                                                     !parse_options->epoch_per_second && !parse_options->date_format);
        if (variable->is_integer ? !type_is_date_or_timestamp(type) : !is_number)
            continue;
        Error problem;
        error_set(&problem, ERROR_CONFIG, "%s is %s, but its field \"%s\" is %s", variable->name,
                  variable->is_integer ? "an integer" : "a date", variable->field, type_get_name(type));
        error_set_hint(&problem, "%s `type: bigint` for the variable.", variable->is_integer ? "Remove" : "Set");
        check_report_problem(context, "variables", &problem);
    }
}

static void check_dimension(CheckContext *context, const DimensionConfig *dimension) {
    Sample sample = {};
    output_print_line("%s", "");
    output_print_line("%s (type %d)", dimension->spec.name, dimension->spec.scd_type);
    check_source(context, dimension, &sample);
    bool has_fields = check_expressions(context, dimension, &sample);
    if (has_fields && sample.schemas.row)
        check_variable_types(context, dimension, sample.schemas.row);
    check_dimension_table(context, dimension, has_fields ? sample.schemas : (SourceSchemas){});
    sample_free(&sample);
}

ExitStatus command_check(const Invocation *invocation) {
    const Config *config = invocation->config;
    CheckContext context = {.config = config};
    output_print_line("ok       config: %s has %zu dimension%s", config->path, config->dimension_count,
                      get_plural_suffix((int64_t)config->dimension_count));
    if (invocation->offline)
        return EXIT_DONE;
    bool has_topic = false;
    for (size_t i = 0; i < config->dimension_count; i++)
        has_topic |= config->dimensions[i].source == SOURCE_TOPIC;
    check_postgres(&context);
    if (has_topic)
        check_kafka(&context);
    if (has_topic && config->registry.url)
        check_registry(&context);
    for (size_t i = 0; i < config->dimension_count; i++)
        check_dimension(&context, &config->dimensions[i]);
    output_print_line("%s", "");
    output_print_line("%s problem%s; nothing was written.",
                      context.problem_count ? format_count((int64_t)context.problem_count).text : "No",
                      get_plural_suffix((int64_t)context.problem_count));
    kafka_close(&context.kafka);
    PQfinish(context.db);
    return context.has_config_error ? EXIT_USAGE : context.problem_count ? EXIT_FAILED : EXIT_DONE;
}
