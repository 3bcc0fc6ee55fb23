#include "consumer/config/dimension.h"

#include <iconv.h>
#include <strings.h>
#include <xxhash.h>

#include "consumer/config/dependencies.h"
#include "consumer/config/history.h"
#include "consumer/config/keys.h"
#include "consumer/config/masks.h"
#include "consumer/config/metadata_columns.h"
#include "consumer/config/row_sources.h"
#include "consumer/config/rules.h"
#include "consumer/config/variables.h"

constexpr int MAX_TOPIC_BYTES = 249;

void read_date(Loader *loader, const char *name, const Node *node, const ParseOptions *parse_options,
               Instant *instant) {
    const char *text = read_nonempty_string(loader, name, node);
    ParseOptions text_options = {.zone = parse_options->zone, .date_format = parse_options->date_format};
    Error error;
    if (text && !(strstr(node->text, "$$") ? parameter_parse_instant(text, parse_options->zone, instant, &error)
                                           : instant_parse(text, strlen(text), &text_options, instant, &error))) {
        error_set_hint(&error, "Use the format 2020-01-31 or 2020-01-31 18:30:00.");
        loader_report_error(loader, node->line, name, &error);
    }
}

void read_cutover(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    TableSpec *spec = target;
    read_date(loader, option->name, node, &spec->parse_options, &spec->cutover);
}

void read_topics(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    static const char TOPIC_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    DimensionConfig *dimension = target;
    StringList topics = read_string_list(loader, option->name, node);
    dimension->topics = topics.items;
    for (; dimension->topic_count < topics.count; dimension->topic_count++) {
        const char *topic = topics.items[dimension->topic_count];
        if (config_reads_topic(dimension, topic)) {
            add_diagnostic(&loader->diagnostics, node->line, "the topic \"%s\" is listed twice", topic);
        } else if (topic[strspn(topic, TOPIC_CHARACTERS)] || strlen(topic) > MAX_TOPIC_BYTES) {
            add_diagnostic(&loader->diagnostics, node->line, "invalid topic name \"%s\"", topic);
            diagnostic_set_hint(&loader->diagnostics,
                                "Kafka allows up to %d letters, digits, dots, _ and -. A regular expression belongs "
                                "under topic_pattern.",
                                MAX_TOPIC_BYTES);
        }
    }
    dimension->topic = topics.count ? topics.items[0] : nullptr;
}

void read_query(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    loader->tolerates_unset_parameters = loader->overrides->runs_no_query;
    read_section(loader, option, node, target);
    loader->tolerates_unset_parameters = false;
}

void read_date_format(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char **format = target, *text = read_nonempty_string(loader, option->name, node);
    Error error;
    if (!text)
        return;
    if (*format && strcmp(*format, text) != 0)
        add_diagnostic(&loader->diagnostics, node->line,
                       "updated_at.format and date_format are the same setting, but have different values");
    else if (!date_format_check(text, &error))
        loader_report_error(loader, node->line, option->name, &error);
    else
        *format = text;
}

void read_encoding(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *name = read_nonempty_string(loader, option->name, node);
    if (!name)
        return;
    iconv_t converter = iconv_open("UTF-8", name);
    if ((intptr_t)converter == -1) {
        add_diagnostic(&loader->diagnostics, node->line, "unknown encoding \"%s\"", name);
        diagnostic_set_hint(&loader->diagnostics,
                            "Common encodings are windows-1252, latin1 and utf-16le. `iconv -l` lists all of them.");
        return;
    }
    iconv_close(converter);
    *(const char **)target = name;
}

void read_delimiter(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_nonempty_string(loader, option->name, node);
    if (text && (strcasecmp(text, "tab") == 0 || strcmp(text, "\\t") == 0))
        *(char *)target = '\t';
    else if (text && (text[1] || strchr("\"\r\n", text[0]) || (unsigned char)text[0] > 127))
        add_diagnostic(&loader->diagnostics, node->line,
                       "delimiter must be tab, or one ASCII character other than a quote");
    else if (text)
        *(char *)target = text[0];
}

void read_epoch_unit(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    static const int64_t UNITS_PER_SECOND[] = {1, 1000, 1000000, 1000000000};
    int choice = parse_choice(loader, option, node);
    if (choice >= 0)
        *(int64_t *)target = UNITS_PER_SECOND[choice];
}

/* Appends `name` unless it is already present, ignoring case. Returns true if it was appended. */
static bool add_unique_name(Arena *arena, const char ***names, size_t *count, const char *name) {
    for (size_t i = 0; i < *count; i++)
        if (strcasecmp((*names)[i], name) == 0)
            return false;
    arena_append(arena, *names, *count, name);
    return true;
}

void read_key_fields(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    TableSpec *spec = target;
    StringList fields = read_string_list(loader, option->name, node);
    for (size_t i = 0; i < fields.count; i++)
        if (!add_unique_name(loader->arena, &spec->key_fields, &spec->key_field_count, fields.items[i]))
            add_diagnostic(&loader->diagnostics, node->line, "key contains the field \"%s\" twice", fields.items[i]);
}

void read_partial_fields(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    TableSpec *spec = target;
    if (node->kind == NODE_LIST && node->count == 0)
        return;
    StringList fields = read_string_list(loader, option->name, node);
    if (node->kind == NODE_SCALAR && fields.count && parse_boolean(fields.items[0]) >= 0) {
        spec->are_all_fields_partial = parse_boolean(fields.items[0]);
    } else {
        spec->partial_fields = fields.items;
        spec->partial_field_count = fields.count;
    }
}

void read_timezone(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    TableSpec *spec = target;
    read_history_zone(loader, option, node, &spec->history);
    spec->parse_options.zone = spec->history.zone;
}

void read_snapshot(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    ((TableSpec *)target)->is_snapshot = parse_choice(loader, option, node) == 0;
}

void read_write_strategy(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    int choice = parse_choice(loader, option, node);
    if (choice >= 0)
        *(WriteStrategy *)target = choice == 0 ? WRITES_INSERT_ONLY : WRITES_UPDATE_ONLY;
}

void read_record_types(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    TableSpec *spec = target;
    StringList names = read_string_list(loader, option->name, node);
    spec->record_types = names.items;
    spec->record_type_count = names.count;
}

/* YAML parses an unquoted `null` as a missing value, but here it is one of the choices. */
void read_missing_field(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    if (node->is_null && strcasecmp(node->text, "null") == 0)
        *(MissingFieldStrategy *)target = MISSING_FIELD_NULL;
    else
        read_choice(loader, option, node, target);
}

void read_csv_quote(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    int choice = strcmp(node->text, "\"") == 0 ? 1 : parse_choice(loader, option, node);
    if (choice >= 0)
        *(CsvQuote *)target = choice ? CSV_QUOTE_DOUBLE : CSV_QUOTE_NONE;
}

void read_schemas(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    SerdeOptions *serde = target;
    if (node->kind == NODE_SCALAR)
        node = node_to_list(loader, node);
    if (node->count == 0)
        add_diagnostic(&loader->diagnostics, node->line, "%s must list at least one file", option->name);
    for (size_t i = 0; i < node->count; i++) {
        SchemaFile file = {.id = -1};
        if (node->entries[i].key)
            read_int64(loader, &(OptionDefinition){.name = "a schema id", .max = INT64_MAX}, node->entries[i].key,
                       &file.id);
        read_path(loader, option, node->entries[i].value, &file.path);
        arena_append(loader->arena, serde->schemas, serde->schema_count, file);
    }
}

void read_condition_values(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    Condition *condition = target;
    const Node *list = node_to_list(loader, node);
    if (list->count == 0)
        add_diagnostic(&loader->diagnostics, node->line, "\"in\" is an empty list");
    for (size_t i = 0; i < list->count; i++) {
        const Node *item = list->entries[i].value;
        const char *text = read_scalar_string(loader, option->name, item);
        if (item->is_null) {
            add_diagnostic(&loader->diagnostics, item->line, "\"in\" cannot match NULL");
            diagnostic_set_hint(&loader->diagnostics, "Use is_null: true, or quote the value to match it as a string.");
        } else if (text) {
            arena_append(loader->arena, condition->values, condition->value_count, text);
        }
    }
}

void read_condition(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    read_section(loader, option, node, target);
    if (node->kind == NODE_MAP && !node_get(node, "in") == !node_get(node, "is_null")) {
        add_diagnostic(&loader->diagnostics, node->line, "%s needs either \"in\" or \"is_null\"", option->name);
        diagnostic_set_hint(&loader->diagnostics, "Write {field: op, in: [D]} or {field: deleted_at, is_null: false}.");
    }
}

static void add_nested_path(Arena *arena, DecoderOptions *decoding, const char *field) {
    if (field && strchr(field, '.'))
        add_unique_name(arena, &decoding->paths, &decoding->path_count, field);
}

static void collect_nested_paths(Arena *arena, DimensionConfig *dimension) {
    const TableSpec *spec = &dimension->spec;
    DecoderOptions *decoding = &dimension->decoding;
    for (size_t i = 0; i < spec->key_field_count; i++)
        add_nested_path(arena, decoding, spec->key_fields[i]);
    for (size_t i = 0; i < spec->column_count; i++)
        add_nested_path(arena, decoding, spec->columns[i].field);
    for (size_t i = 0; i < dimension->variable_count; i++)
        add_nested_path(arena, decoding, dimension->variables[i].field);
    for (const LookupSpec *lookup = spec->lookups; lookup < spec->lookups + spec->lookup_count; lookup++) {
        add_nested_path(arena, decoding, lookup->as_of);
        for (size_t i = 0; i < lookup->key_field_count; i++)
            add_nested_path(arena, decoding, lookup->key_fields[i]);
    }
    add_nested_path(arena, decoding, spec->updated_at);
    add_nested_path(arena, decoding, dimension->deleted_when.field);
    add_nested_path(arena, decoding, dimension->rejected_when.field);
    add_nested_path(arena, decoding, dimension->skipped_when.field);
}

/* Requires the source to have the condition's field. In `skipped_when` and `rejected_when`, `is_null: true` matches a
 * missing field, so the field is then not required. */
static void require_condition_field(Arena *arena, TableSpec *spec, const Condition *condition, const char *setting,
                                    bool matches_missing_field) {
    if (condition->field && !condition->is_optional && !(matches_missing_field && condition->is_null))
        arena_append(arena, spec->required_fields, spec->required_field_count,
                     (RequiredField){condition->field, setting});
}

static void set_json_options(Arena *arena, DimensionConfig *dimension) {
    const TableSpec *spec = &dimension->spec;
    DecoderOptions *decoding = &dimension->decoding;
    decoding->reads_absent_as_null = spec->missing_field_strategy == MISSING_FIELD_NULL;
    decoding->key_fields = spec->key_fields;
    decoding->key_field_count = spec->key_field_count;
    for (const ColumnSpec *column = spec->columns; column < spec->columns + spec->column_count; column++)
        arena_append(arena, decoding->stated_fields, decoding->stated_field_count,
                     (StatedField){column->field,
                                   config_find_expression(dimension, column->field) ? nullptr : column->sql_type,
                                   column->renamed_from});
}

static void expect_in_header(Arena *arena, DimensionConfig *dimension, const char *field) {
    if (field && config_find_metadata_column(dimension, field))
        return;
    const Expression *expression = config_find_expression(dimension, field);
    if (field && (!expression || expression_names_own_field(expression)))
        add_unique_name(arena, &dimension->csv.expected, &dimension->csv.expected_count, field);
}

/* Only a hash is stored, because a substituted parameter may be a secret. */
static uint64_t hash_key_expressions(const DimensionConfig *dimension) {
    uint64_t hash = 0;
    for (size_t i = 0; i < dimension->spec.key_field_count; i++) {
        const Expression *expression = config_find_expression(dimension, dimension->spec.key_fields[i]);
        if (expression)
            hash += XXH3_64bits(expression->sql, strlen(expression->sql));
    }
    return hash;
}

static void compute_derived_settings(Loader *loader, DimensionBuilder *builder) {
    DimensionConfig *dimension = &builder->config;
    TableSpec *spec = &dimension->spec;
    CsvOptions *csv = &dimension->csv;
    spec->is_from_topic = dimension->source == SOURCE_TOPIC;
    spec->is_from_log = dimension->decoding.format == FORMAT_DEBEZIUM;
    spec->parse_options.decimal_comma = csv->decimal_comma;
    spec->key_expression_hash = hash_key_expressions(dimension);
    if (dimension->source == SOURCE_QUERY && !dimension->query.conninfo)
        dimension->query.conninfo = loader->config->conninfo;
    for (size_t i = 0; i < spec->key_field_count; i++)
        expect_in_header(loader->arena, dimension, spec->key_fields[i]);
    expect_in_header(loader->arena, dimension, spec->updated_at);
    if (dimension->deleted_when.field)
        add_unique_name(loader->arena, &spec->unstored_fields, &spec->unstored_field_count,
                        dimension->deleted_when.field);
    dimension->decoding.reads_previous_values = spec->key_field_count && !dimension->has_immutable_key;
    require_condition_field(loader->arena, spec, &dimension->deleted_when, "deleted_when", false);
    require_condition_field(loader->arena, spec, &dimension->rejected_when, "rejected_when", true);
    require_condition_field(loader->arena, spec, &dimension->skipped_when, "skipped_when", true);
    collect_nested_paths(loader->arena, dimension);
    set_json_options(loader->arena, dimension);
}

static void read_dimension(Loader *loader, const Node *node, DimensionConfig *dimension) {
    SourceKind source = node_get(node, "query") ? SOURCE_QUERY : node_get(node, "file") ? SOURCE_FILE : SOURCE_TOPIC;
    DimensionBuilder builder = {.node = node,
                                .config = {.spec = {.scd_type = 2,
                                                    .cutover = INSTANT_NONE,
                                                    .missing_field_strategy = MISSING_FIELD_UNSET,
                                                    .history.zone_name = "UTC"},
                                           .truncate_strategy = TRUNCATES_UNSET,
                                           .source = source,
                                           .decoding.key.framing = FRAMING_AS_VALUE,
                                           .lookback_us = source == SOURCE_QUERY ? HOUR : 0,
                                           .stop_after_rejects = 100}};
    arena_append(loader->arena, builder.config.variables, builder.config.variable_count,
                 (VariableConfig){.name = "SET_MAX_DATE", .initial = INSTANT_NONE, .override = INSTANT_NONE});
    history_apply_defaults(loader, &builder);
    read_options(loader, "a dimension", DIMENSION_KEYS, node, &builder);
    if (node->kind == NODE_MAP) {
        compute_derived_settings(loader, &builder);
        finish_row_source(loader, &builder);
        apply_variable_overrides(loader, &builder);
        apply_masks(loader, &builder);
        check_dimension(loader, &builder);
        apply_metadata_policies(&builder.config);
    }
    *dimension = builder.config;
}

void read_dimensions(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    Config *config = target;
    const Node *list = node_to_list(loader, node);
    if (list->count == 0)
        add_diagnostic(&loader->diagnostics, node->line, "%s is an empty list", option->name);
    config->dimensions = arena_array(loader->arena, DimensionConfig, list->count);
    config->dimension_count = list->count;
    config->digest = loader->substitution_digest;
    for (size_t i = 0; i < list->count; i++) {
        const Node *item = list->entries[i].value;
        loader->substitution_digest = 0;
        read_dimension(loader, item, &config->dimensions[i]);
        config->dimensions[i].leader_index = i;
        config->dimensions[i].digest = node_compute_digest(item) + loader->substitution_digest;
        for (size_t j = 0; j < i; j++) {
            if (!config->dimensions[i].topic_pattern &&
                config_is_same_table(&config->dimensions[i], &config->dimensions[j])) {
                add_diagnostic(&loader->diagnostics, node_get_line(item, "table"),
                               "the table %s is already used by the dimension on line %zu",
                               config->dimensions[i].spec.name, node_get_line(list->entries[j].value, "table"));
                break;
            }
        }
    }
    link_dimensions(loader, list);
}
