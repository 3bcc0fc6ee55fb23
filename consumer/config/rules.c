#include "consumer/config/rules.h"

#include <strings.h>

typedef struct {
    Diagnostics *diagnostics;
    const Node *node, *history;
    const DimensionConfig *dimension;
    const TableSpec *spec;
} RuleContext;

/* Reports "`key` `reason`" if `is_invalid` is true and the dimension sets `key`. */
static void report_key_if(const RuleContext *context, bool is_invalid, const char *key, const char *reason) {
    if (is_invalid && node_get(context->node, key))
        add_diagnostic(context->diagnostics, node_get_line(context->node, key), "%s %s", key, reason);
}

/* Returns the line of `key` under `history`. Falls back to the line of `history`, `preset` or the dimension. */
static size_t get_history_line(const RuleContext *context, const char *key) {
    return context->history ? node_get_line(context->history, key) : node_get_line(context->node, "preset");
}

static void report_history_key_if(const RuleContext *context, bool is_invalid, const char *key, const char *reason) {
    if (is_invalid)
        add_diagnostic(context->diagnostics, get_history_line(context, key), "%s %s", key, reason);
}

static void check_source(const RuleContext *context) {
    SourceKind source = context->dimension->source;
    int source_count = !!node_get(context->node, "topic") + !!node_get(context->node, "topic_pattern") +
                       !!node_get(context->node, "file") + !!node_get(context->node, "query");
    if (source_count != 1) {
        add_diagnostic(context->diagnostics, context->node->line,
                       "a dimension needs exactly one of topic, topic_pattern, file and query");
        return;
    }
    if (source != SOURCE_TOPIC && !node_get(context->node, "key")) {
        add_diagnostic(context->diagnostics, context->node->line,
                       "a dimension that reads a file or a query needs the key \"key\"");
        diagnostic_set_hint(context->diagnostics, "List the fields that identify a row, as in key: [id].");
    }
    static const char *const TOPIC_KEYS[] = {"serialization", "framing", "key_framing", "schema", "key_schema"};
    for (size_t i = 0; i < COUNT_OF(TOPIC_KEYS); i++)
        report_key_if(context, source != SOURCE_TOPIC, TOPIC_KEYS[i], "is only for topics");
    const DecoderOptions *decoding = &context->dimension->decoding;
    report_key_if(context, source != SOURCE_FILE, "csv", "is only for files");

    const char *const FRAMING_KEYS[] = {"framing", "key_framing"};
    for (size_t i = 0; i < COUNT_OF(FRAMING_KEYS); i++)
        report_key_if(context,
                      decoding->serialization == SERIALIZATION_JSON &&
                          (i ? decoding->key : decoding->value).framing == FRAMING_SINGLE_OBJECT,
                      FRAMING_KEYS[i], "single-object is only for Avro");
    static const char *const DEBEZIUM_KEYS[] = {"truncates", "absent_keys", "immutable_key"};
    for (size_t i = 0; i < COUNT_OF(DEBEZIUM_KEYS); i++)
        report_key_if(context, !context->spec->is_from_log, DEBEZIUM_KEYS[i], "needs format: debezium");
    report_key_if(context, source == SOURCE_QUERY, "record_types", "is only for Avro records");
    report_key_if(context, source == SOURCE_QUERY && context->spec->is_from_log, "format",
                  "cannot be debezium for a query");
    report_key_if(context, decoding->value.framing == FRAMING_BARE && decoding->value.schema_count != 1, "framing",
                  "bare needs exactly one file under `schema`");
    report_key_if(context, decoding->key.framing == FRAMING_BARE && decoding->key.schema_count != 1, "key_framing",
                  "bare needs exactly one file under `key_schema`");
    report_key_if(context, decoding->value.framing == FRAMING_SINGLE_OBJECT && !decoding->value.schema_count, "framing",
                  "single-object needs the writer schema files under `schema`");
}

static void check_watermarks(const RuleContext *context, const DimensionBuilder *builder) {
    const DimensionConfig *dimension = context->dimension;
    bool lacks_event_time =
             !node_get(context->node, "updated_at") && !context->spec->is_from_log && !dimension->file_date,
         is_filtered = false;
    for (size_t i = 0; builder->is_variable_in_sql && i < dimension->variable_count; i++)
        is_filtered |= builder->is_variable_in_sql[i];
    report_key_if(context, lacks_event_time && dimension->older_strategy != OLDER_APPLY, "older",
                  "needs updated_at to determine the event time");
    report_key_if(context, lacks_event_time, "watermark", "needs updated_at, because it is the maximum of that field");
    report_key_if(context, lacks_event_time && builder->is_variable_in_sql && builder->is_variable_in_sql[0], "query",
                  "reads the watermark, which needs updated_at");
    if (!context->spec->is_snapshot)
        return;
    report_key_if(context, dimension->source == SOURCE_TOPIC, "snapshot", "is only for files and queries");
    report_key_if(context, context->spec->is_from_log, "snapshot", "cannot be used with format: debezium");
    report_key_if(context, dimension->older_strategy != OLDER_APPLY, "snapshot",
                  "must contain every row, so `older` must be apply");
    report_key_if(context, is_filtered, "snapshot", "must contain every row, so the SQL cannot filter by a variable");
}

static void check_roles(const RuleContext *context) {
    const char *const *names = context->spec->history.names;
    for (size_t role = 0; role < ROLE_COUNT; role++)
        for (size_t other = 0; names[role] && other < role; other++)
            if (names[other] && strcmp(names[role], names[other]) == 0)
                add_diagnostic(
                    context->diagnostics,
                    get_history_line(context, ROLE_NAMES[node_get(context->history, ROLE_NAMES[role]) ? role : other]),
                    "%s and %s are both named \"%s\"", ROLE_NAMES[other], ROLE_NAMES[role], names[role]);
    static const Role TYPE_2_ROLES[] = {ROLE_VALID_TO, ROLE_CURRENT, ROLE_VERSION, ROLE_DELETED};
    for (size_t i = 0; i < COUNT_OF(TYPE_2_ROLES); i++)
        report_history_key_if(context, context->spec->scd_type != 2 && names[TYPE_2_ROLES[i]],
                              ROLE_NAMES[TYPE_2_ROLES[i]],
                              "is only for type 2; types 1 and 3 have one row for each key");
}

static void check_layout(const RuleContext *context) {
    const HistorySpec *history = &context->spec->history;
    const char *const *names = history->names;
    if (context->spec->scd_type != 2) {
        report_history_key_if(context, history->key_multiplier, "key_multiplier", "is only for type 2");
        report_history_key_if(context, history->has_overlap_constraint, "overlap_constraint", "is only for type 2");
        return;
    }
    report_history_key_if(context, names[ROLE_VALID_TO] && !names[ROLE_VALID_FROM], "valid_to", "needs valid_from");
    report_history_key_if(context, history->key_multiplier == 1, "key_multiplier",
                          "must be at least 2, or 0 to disable it");
    report_history_key_if(context, history->key_multiplier && names[ROLE_VALID_FROM], "key_multiplier",
                          "cannot be used with valid_from: a late event would need a surrogate key between those of "
                          "two consecutive versions");
    report_history_key_if(context, history->key_multiplier && !names[ROLE_SURROGATE_KEY], "key_multiplier",
                          "needs surrogate_key");
    report_history_key_if(context, history->has_overlap_constraint && !names[ROLE_VALID_TO], "overlap_constraint",
                          "needs valid_from and valid_to");
    report_history_key_if(context, history->has_current_index && !names[ROLE_VALID_TO] && !names[ROLE_CURRENT],
                          "current_index", "needs valid_to or current");
    report_history_key_if(context, history->open_end != INSTANT_NONE && history->first_start >= history->open_end,
                          "first_start", "must be before open_end");
    if (!names[ROLE_VALID_FROM] && !names[ROLE_VERSION] && !names[ROLE_SURROGATE_KEY])
        add_diagnostic(context->diagnostics, get_history_line(context, "valid_from"),
                       "type 2 needs valid_from, version or surrogate_key to order its versions");
}

static void check_dbt(const RuleContext *context, const DimensionBuilder *builder) {
    static const char *const DBT_KEYS[] = {"hard_deletes", "dbt_valid_to_current"};
    bool is_dbt = builder->preset && strcmp(builder->preset, "dbt") == 0;
    for (size_t i = 0; i < COUNT_OF(DBT_KEYS); i++) {
        bool is_under_history = node_get(context->history, DBT_KEYS[i]);
        report_key_if(context, !is_dbt, DBT_KEYS[i], "needs preset: dbt");
        report_history_key_if(context, !is_dbt && is_under_history, DBT_KEYS[i], "needs preset: dbt");
        report_key_if(context, is_under_history, DBT_KEYS[i], "is also set under history");
    }
    report_key_if(context,
                  (node_get(context->node, "hard_deletes") || node_get(context->history, "hard_deletes")) &&
                      (builder->hard_deletes == HARD_DELETES_IGNORE) !=
                          (context->spec->delete_strategy == DELETES_IGNORE),
                  "deletes", "contradicts hard_deletes");
    report_history_key_if(context,
                          node_get(context->history, "open_end") &&
                              (node_get(context->node, DBT_KEYS[1]) || node_get(context->history, DBT_KEYS[1])),
                          "open_end", "and dbt_valid_to_current are the same setting; set only one of them");
}

static bool needs_versions(Policy policy) {
    return policy == POLICY_TRACK || policy == POLICY_HYBRID || policy == POLICY_CARRY;
}

static void check_column(const RuleContext *context, const ColumnSpec *column, size_t line) {
    const TableSpec *spec = context->spec;
    Policy policy = column->policy;
    if (policy == POLICY_UNSET)
        return;
    for (size_t i = 0; i < spec->key_field_count; i++) {
        if (strcasecmp(spec->key_fields[i], column->field) == 0) {
            add_diagnostic(context->diagnostics, line, "\"%s\" is part of the key, so it cannot have a policy",
                           column->field);
            diagnostic_set_hint(context->diagnostics, "A key field can have only a name and a type.");
            return;
        }
    }
    bool carries_updated_at =
        policy == POLICY_CARRY && spec->updated_at && strcasecmp(spec->updated_at, column->field) == 0;
    if (spec->scd_type != 2 && needs_versions(policy) && !carries_updated_at) {
        add_diagnostic(context->diagnostics, line, "the policy %s needs versions, which type %d does not have",
                       POLICY_NAMES[policy], spec->scd_type);
        diagnostic_set_hint(context->diagnostics, "Use type: 2, or the policy overwrite or previous.");
    }
    if (column->previous_name_count && policy != POLICY_PREVIOUS && policy != POLICY_HYBRID)
        add_diagnostic(context->diagnostics, line, "previous needs the policy previous or hybrid, not %s",
                       POLICY_NAMES[policy]);
    if (column->current_name && policy != POLICY_HYBRID)
        add_diagnostic(context->diagnostics, line, "current needs the policy hybrid, not %s", POLICY_NAMES[policy]);
}

void check_dimension(Loader *loader, const DimensionBuilder *builder) {
    const TableSpec *spec = &builder->config.spec;
    RuleContext context = {&loader->diagnostics, builder->node, node_get(builder->node, "history"), &builder->config,
                           spec};
    check_source(&context);
    check_watermarks(&context, builder);
    check_roles(&context);
    check_layout(&context);
    check_dbt(&context, builder);
    for (size_t i = 0; i < spec->column_count; i++)
        check_column(&context, &spec->columns[i], builder->column_lines[i]);
    report_key_if(&context, spec->scd_type != 2 && needs_versions(spec->other_columns), "other_columns",
                  "cannot be track, hybrid or carry in types 1 and 3, which have no versions");
}
