#include "consumer/config/keys.h"

#include "consumer/config/columns.h"
#include "consumer/config/dependencies.h"
#include "consumer/config/dimension.h"
#include "consumer/config/expression_parser.h"
#include "consumer/config/history.h"
#include "consumer/config/masks.h"
#include "consumer/config/metadata_columns.h"
#include "consumer/config/names.h"
#include "consumer/config/patterns.h"
#include "consumer/config/row_sources.h"
#include "consumer/config/services.h"
#include "consumer/config/variables.h"

/* Keys are read in table order, so each key must follow the keys that it depends on. */

#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, nullptr})
#define FRAMINGS "confluent", "apicurio", "apicurio-legacy", "single-object", "bare"
#define DIMENSION(member) .offset = offsetof(DimensionBuilder, config.member)
#define SPEC(member) DIMENSION(spec.member)
#define HISTORY(member) SPEC(history.member)
#define ROLE(role) read_role_column, HISTORY(names[role]), .is_nullable = true
#define MEMBER(type, member) .offset = offsetof(type, member)
#define ENTIRE_STRUCT .offset = 0 /* the parser's target is the entire struct that the table describes */

constexpr int64_t MEGABYTE = 1 << 20;

const OptionDefinition HISTORY_KEYS[] = {
    {"hard_deletes", read_hard_deletes, CHOICES("ignore", "invalidate", "new_record")},
    {"dbt_valid_to_current", read_open_end, HISTORY(open_end), .is_nullable = true},
    {"surrogate_key", ROLE(ROLE_SURROGATE_KEY)},
    {"valid_from", ROLE(ROLE_VALID_FROM)},
    {"valid_to", ROLE(ROLE_VALID_TO)},
    {"current", ROLE(ROLE_CURRENT)},
    {"version", ROLE(ROLE_VERSION)},
    {"deleted", ROLE(ROLE_DELETED)},
    {"checksum", ROLE(ROLE_CHECKSUM)},
    {"loaded_at", ROLE(ROLE_LOADED_AT)},
    {"version_id", ROLE(ROLE_VERSION_ID)},
    {"changed_at", ROLE(ROLE_CHANGED_AT)},
    {"current_values", read_flag_values, HISTORY(current_values)},
    {"deleted_values", read_flag_values, HISTORY(deleted_values)},
    {"first_version", read_int32, HISTORY(first_version), .max = 1000000},
    {"open_end", read_open_end, HISTORY(open_end), .is_nullable = true},
    {"first_start", read_first_start, HISTORY(first_start), .is_nullable = true},
    {"ends", read_switch, HISTORY(has_inclusive_ends), CHOICES("half-open", "inclusive")},
    {"date_type", read_date_type, HISTORY(date_type), CHOICES("timestamptz", "timestamp", "date")},
    {"precision", read_precision, HISTORY(precision_us), CHOICES("microsecond", "millisecond", "second", "day")},
    {"timezone", read_history_zone, SPEC(history)},
    {"key_multiplier", read_int64, HISTORY(key_multiplier), .max = 1000000000},
    {"previous_prefix", read_column_name, HISTORY(previous_prefix)},
    {"fillfactor", read_int32, HISTORY(fillfactor), .min = 10, .max = 100},
    {"current_index", read_bool, HISTORY(has_current_index)},
    {"overlap_constraint", read_bool, HISTORY(has_overlap_constraint)},
    {"system_time", read_bool, HISTORY(has_system_time)},
    {0},
};

static const OptionDefinition COLUMN_KEYS[] = {
    {"policy", read_choice, MEMBER(ColumnBuilder, spec.policy), .choices = POLICY_NAMES},
    {"name", read_column_name, MEMBER(ColumnBuilder, spec.name)},
    {"type", read_sql_type, MEMBER(ColumnBuilder, spec.sql_type)},
    {"previous", read_previous_columns, .min = 1, .max = 32},
    {"current", read_column_name, MEMBER(ColumnBuilder, spec.current_name)},
    {"renamed_from", read_text, MEMBER(ColumnBuilder, spec.renamed_from)},
    {"round", read_bool, MEMBER(ColumnBuilder, spec.permits_rounding)},
    {"expression", read_column_expression, ENTIRE_STRUCT},
    {"metadata", read_column_metadata, ENTIRE_STRUCT},
    {"mask", read_mask, MEMBER(ColumnBuilder, spec.is_masked), CHOICES("hmac")},
    {0},
};

static const OptionDefinition QUERY_KEYS[] = {
    {"sql", read_sql, .is_required = true},
    {"postgres", read_conninfo, DIMENSION(query.conninfo)},
    {"odbc", read_odbc_connection, DIMENSION(query.odbc)},
    {"every", read_duration, DIMENSION(query.interval_us), .max = 366 * DAY},
    {0},
};

static const OptionDefinition UPDATED_AT_KEYS[] = {
    {"field", read_text, SPEC(updated_at), .is_required = true},
    {"format", read_date_format, SPEC(parse_options.date_format)},
    {"unit", read_epoch_unit, SPEC(parse_options.epoch_per_second),
     CHOICES("seconds", "milliseconds", "microseconds", "nanoseconds")},
    {0},
};

static const OptionDefinition CONDITION_KEYS[] = {
    {"field", read_text, MEMBER(Condition, field), .is_required = true},
    {"in", read_condition_values, ENTIRE_STRUCT},
    {"is_null", read_bool, MEMBER(Condition, is_null)},
    {"optional", read_bool, MEMBER(Condition, is_optional)},
    {0},
};

static const OptionDefinition WATERMARK_KEYS[] = {
    {"name", read_variable_name, ENTIRE_STRUCT},
    {"initial", read_initial_value, ENTIRE_STRUCT},
    {0},
};

static const OptionDefinition VARIABLE_KEYS[] = {
    {"field", read_text, MEMBER(VariableBuilder, config.field), .is_required = true},
    {"type", read_switch, MEMBER(VariableBuilder, config.is_integer), CHOICES("timestamptz", "bigint")},
    {"initial", read_initial_value, ENTIRE_STRUCT},
    {0},
};

static const OptionDefinition LOOKUP_KEYS[] = {
    {"dimension", read_text, MEMBER(LookupSpec, parent_name), .is_required = true},
    {"key", read_lookup_key, ENTIRE_STRUCT, .is_required = true},
    {"as_of", read_text, MEMBER(LookupSpec, as_of)},
    {0},
};

static const OptionDefinition CSV_KEYS[] = {
    {"header", read_csv_header, DIMENSION(csv)},
    {"fields", read_csv_fields, DIMENSION(csv)},
    {"delimiter", read_delimiter, DIMENSION(csv.delimiter)},
    {"encoding", read_encoding, DIMENSION(csv.encoding)},
    {"null", read_text, DIMENSION(csv.null_text), .is_nullable = true},
    {"decimal", read_switch, DIMENSION(csv.decimal_comma), CHOICES("point", "comma")},
    {"quote", read_csv_quote, DIMENSION(csv.quote), CHOICES("none", "double")},
    {"escape", read_switch, DIMENSION(csv.has_backslash_escapes), CHOICES("none", "backslash")},
    {0},
};

const OptionDefinition DIMENSION_KEYS[] = {
    {"table", read_table, DIMENSION(spec), .is_required = true},
    {"topic", read_topics, ENTIRE_STRUCT},
    {"topic_pattern", read_topic_pattern, ENTIRE_STRUCT},
    {"file", read_path, DIMENSION(file)},
    {"format", read_choice, DIMENSION(decoding.format), CHOICES("flat", "debezium")},
    {"serialization", read_choice, DIMENSION(decoding.serialization), CHOICES("avro", "json")},
    {"framing", read_choice, DIMENSION(decoding.value.framing), CHOICES(FRAMINGS)},
    {"key_framing", read_choice, DIMENSION(decoding.key.framing), CHOICES(FRAMINGS, "text")},
    {"schema", read_schemas, DIMENSION(decoding.value)},
    {"key_schema", read_schemas, DIMENSION(decoding.key)},
    {"key", read_key_fields, DIMENSION(spec)},
    {"timezone", read_timezone, DIMENSION(spec)},
    {"date_format", read_date_format, SPEC(parse_options.date_format)},
    {"updated_at", read_section, .keys = UPDATED_AT_KEYS, .has_shorthand = true},
    {"deleted_when", read_condition, DIMENSION(deleted_when), .keys = CONDITION_KEYS},
    {"rejected_when", read_condition, DIMENSION(rejected_when), .keys = CONDITION_KEYS},
    {"skipped_when", read_condition, DIMENSION(skipped_when), .keys = CONDITION_KEYS},
    {"watermark", read_watermark, .keys = WATERMARK_KEYS, .has_shorthand = true},
    {"variables", read_variables, .keys = VARIABLE_KEYS, .has_shorthand = true, .is_nullable = true},
    {"where", read_where, ENTIRE_STRUCT},
    {"type", read_scd_type, CHOICES("1", "2", "3")},
    {"preset", read_preset, .choices = PRESET_NAMES},
    {"hard_deletes", read_hard_deletes, CHOICES("ignore", "invalidate", "new_record")},
    {"dbt_valid_to_current", read_open_end, HISTORY(open_end), .is_nullable = true},
    {"history", read_section, .keys = HISTORY_KEYS, .is_nullable = true},
    {"columns", read_columns, .keys = COLUMN_KEYS, .has_shorthand = true, .is_nullable = true},
    {"other_columns", read_choice, SPEC(other_columns), .choices = POLICY_NAMES},
    {"null_means_unchanged", read_partial_fields, DIMENSION(spec)},
    {"missing_field", read_missing_field, SPEC(missing_field_strategy), CHOICES("keep", "null", "fail"),
     .is_nullable = true},
    {"record_types", read_record_types, DIMENSION(spec)},
    {"effective", read_switch, SPEC(uses_load_clock), CHOICES("event", "load")},
    {"future", read_switch, DIMENSION(applies_future_events), CHOICES("reject", "apply")},
    {"older", read_choice, DIMENSION(older_strategy), CHOICES("apply", "skip", "reject")},
    {"lookback", read_duration, DIMENSION(lookback_us), .max = 36500 * DAY},
    {"query", read_query, .keys = QUERY_KEYS, .has_shorthand = true},
    {"snapshot", read_snapshot, DIMENSION(spec), CHOICES("full")},
    {"only", read_write_strategy, SPEC(write_strategy), CHOICES("insert", "update")},
    {"deletes", read_choice, SPEC(delete_strategy), CHOICES("apply", "ignore", "reject")},
    {"truncates", read_choice, DIMENSION(truncate_strategy), CHOICES("source-table", "all", "ignore")},
    {"absent_keys", read_switch, DIMENSION(keeps_absent_keys), CHOICES("close", "keep")},
    {"immutable_key", read_bool, DIMENSION(has_immutable_key)},
    {"lookups", read_lookups, .keys = LOOKUP_KEYS, .is_nullable = true},
    {"unknown_member", read_bool, SPEC(has_unknown_member)},
    {"depends_on", read_depends_on, ENTIRE_STRUCT},
    {"ddl", read_switch, SPEC(has_manual_ddl), CHOICES("auto", "manual")},
    {"bad_text", read_switch, DIMENSION(decoding.replaces_invalid_text), CHOICES("reject", "mend")},
    {"unavailable_value", read_text, DIMENSION(decoding.unavailable_value)},
    {"cutover", read_cutover, DIMENSION(spec)},
    {"stop_after_rejects", read_int64, DIMENSION(stop_after_rejects), .max = 1000000000},
    {"csv", read_section, .keys = CSV_KEYS, .is_nullable = true},
    {"fixed_width", read_fixed_width, DIMENSION(fixed_width)},
    {"file_date", read_file_date, DIMENSION(file_date)},
    {0},
};

static const OptionDefinition REGISTRY_KEYS[] = {
    {"url", read_registry_url, .is_required = true},
    {"api", read_choice, MEMBER(RegistryOptions, api), CHOICES("confluent", "apicurio-v2", "apicurio-v3")},
    {"user", read_optional_text, MEMBER(RegistryOptions, user)},
    {"password", read_secret, MEMBER(RegistryOptions, password)},
    {"token", read_secret, MEMBER(RegistryOptions, token)},
    {"headers", read_http_headers, ENTIRE_STRUCT},
    {"ca_file", read_path, MEMBER(RegistryOptions, ca_file)},
    {"cert_file", read_path, MEMBER(RegistryOptions, cert_file)},
    {"key_file", read_path, MEMBER(RegistryOptions, key_file)},
    {"key_password", read_secret, MEMBER(RegistryOptions, key_password)},
    {0},
};

static const OptionDefinition BATCH_KEYS[] = {
    {"max_events", read_int64, MEMBER(BatchConfig, max_events), .min = 1, .max = 10000000},
    {"max_bytes", read_size, MEMBER(BatchConfig, max_bytes), .min = 1024, .max = 1024 * MEGABYTE},
    {"max_wait", read_duration, MEMBER(BatchConfig, max_wait_us), .max = HOUR},
    {0},
};

static const OptionDefinition HTTP_KEYS[] = {
    {"listen", read_listen_address, .is_required = true},
    {0},
};

static const OptionDefinition PARAMETER_KEYS[] = {
    {"file", read_path, MEMBER(ParameterSource, file)},
    {"section", read_text, MEMBER(ParameterSource, section)},
    {0},
};

const OptionDefinition CONFIG_KEYS[] = {
    {"parameters", read_parameters, .keys = PARAMETER_KEYS, .has_shorthand = true},
    {"postgres", read_conninfo, MEMBER(Config, conninfo), .is_required = true},
    {"mask_secret", read_secret, MEMBER(Config, mask_secret)},
    {"kafka", read_kafka_properties, ENTIRE_STRUCT},
    {"registry", read_section, MEMBER(Config, registry), .keys = REGISTRY_KEYS, .has_shorthand = true},
    {"batch", read_section, MEMBER(Config, batch), .keys = BATCH_KEYS, .is_nullable = true},
    {"writers", read_int64, MEMBER(Config, writer_count), .min = 1, .max = 64},
    {"memory", read_size, MEMBER(Config, memory_bytes), .min = 64 * MEGABYTE, .max = (1 << 20) * MEGABYTE},
    {"http", read_section, .keys = HTTP_KEYS, .has_shorthand = true},
    {"dimensions", read_dimensions, .keys = DIMENSION_KEYS, .is_required = true},
    {0},
};
