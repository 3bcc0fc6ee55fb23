/* A parsed and validated config file, with defaults applied. Immutable after config_load. */
#pragma once

#include <regex.h>

#include "codecs/file/file_reader.h"
#include "consumer/config/diagnostics.h"
#include "consumer/config/expression.h"
#include "scd/spec.h"

typedef struct {
    const char *name, *value;
} Setting;

/* A predicate on one field. It is true if the field's text is one of `values`. If `value_count` is 0, it is true if
 * the field is SQL NULL and `is_null` is set, or if the field has a value and `is_null` is not set. */
typedef struct {
    const char *field; /* nullptr if the condition is not configured */
    const char **values;
    size_t value_count;
    bool is_null;
    bool is_optional; /* a schema without the field is not an error */
} Condition;

typedef struct {
    const char *name;  /* without the $$ prefix */
    const char *field; /* nullptr if the variable tracks the event time */
    Instant initial;   /* INSTANT_NONE if not configured */
    Instant override;  /* from --set or the parameter file; otherwise INSTANT_NONE */
    bool is_integer;   /* `type: bigint`: its values are numbers, and INSTANT_NONE still means unset */
} VariableConfig;

typedef struct {
    const char *conninfo;
    const char *odbc;    /* an ODBC connection string, which replaces `conninfo`; or nullptr */
    const char *sql;     /* with parameters substituted; query_text_prepare binds the remaining $$NAME variables */
    int64_t interval_us; /* the polling interval in microseconds; 0 to run once */
} QueryConfig;

typedef enum { SOURCE_TOPIC, SOURCE_FILE, SOURCE_QUERY } SourceKind;
/* TRUNCATES_UNSET acts like TRUNCATES_SOURCE_TABLE, except that the dimension stops if it has several source tables
 * and a row's key does not identify its table. */
typedef enum { TRUNCATES_SOURCE_TABLE, TRUNCATES_ALL, TRUNCATES_IGNORE, TRUNCATES_UNSET } TruncateStrategy;
typedef enum { OLDER_APPLY, OLDER_SKIP, OLDER_REJECT } OlderStrategy;

typedef enum {
    METADATA_TOPIC,
    METADATA_PARTITION,
    METADATA_OFFSET,
    METADATA_TIMESTAMP,
    METADATA_HEADER,
    METADATA_KEY,
    METADATA_SOURCE,
    METADATA_FILE_NAME,
    METADATA_RUN_ID,
} MetadataKind;

typedef struct {
    const char *field;
    MetadataKind kind;
    const char *name; /* of the header, or of the field in the message key or in Debezium's `source` */
    bool is_in_key;
} MetadataColumn;

typedef struct DimensionConfig {
    TableSpec spec;                /* must be first; see config_get_parent */
    const char **dependency_names; /* the setting `depends_on` */
    size_t dependency_name_count;
    const struct DimensionConfig **dependencies; /* those dimensions, or the default ones */
    size_t dependency_count;
    SourceKind source;

    const char *topic; /* the first of `topics` */
    const char **topics;
    size_t topic_count;
    const char *topic_pattern; /* set only in a template; see patterns.h */
    const regex_t *topic_regex;
    const struct DimensionConfig *template; /* nullptr if the dimension is listed by name */
    uint64_t leader_index;                  /* selects the partition whose assignment elects the owner */
    uint64_t digest;                        /* of its settings and its parents', which a reload compares */
    MetadataColumn *metadata_columns;
    size_t metadata_column_count;
    const char *file;      /* a path or a glob, already resolved against the config's directory */
    const char *file_date; /* the format of the date in each file's path, or nullptr */
    QueryConfig query;
    DecoderOptions decoding;
    CsvOptions csv;
    FixedWidthLayout fixed_width;
    Condition deleted_when, rejected_when, skipped_when;
    Expression *expressions; /* `where` is first, if it is set */
    size_t expression_count;
    bool applies_future_events;
    TruncateStrategy truncate_strategy;
    bool keeps_absent_keys; /* keys that are missing from a connector's snapshot stay open */
    bool has_immutable_key;
    OlderStrategy older_strategy;
    int64_t lookback_us; /* microseconds */
    bool has_explicit_lookback;
    VariableConfig *variables; /* variables[0] is the watermark, named SET_MAX_DATE by default */
    size_t variable_count;
    int64_t stop_after_rejects; /* stop if a run starts with this many consecutive rejects; 0 disables the check */
} DimensionConfig;

static inline const DimensionConfig *config_get_parent(const LookupSpec *lookup) {
    return (const DimensionConfig *)lookup->parent;
}

/* Whether the source has no end without --once. */
static inline bool config_is_continuous(const DimensionConfig *dimension) {
    return dimension->source == SOURCE_TOPIC || (dimension->source == SOURCE_QUERY && dimension->query.interval_us);
}

typedef struct {
    int64_t max_events;
    int64_t max_bytes;
    int64_t max_wait_us; /* microseconds */
} BatchConfig;

typedef struct {
    Arena arena;
    const char *path;
    const char *conninfo;
    Setting *kafka_properties; /* librdkafka properties */
    size_t kafka_property_count;
    RegistryOptions registry;
    const char *mask_secret;
    BatchConfig batch;
    int64_t writer_count; /* the number of concurrent writer connections per dimension */
    int64_t memory_bytes; /* the memory budget of the process, in bytes */
    const char *http_host;
    int64_t http_port; /* 0 disables the HTTP listener */
    DimensionConfig *dimensions;
    size_t dimension_count;
    const DimensionConfig **templates; /* set by config_expand_patterns */
    size_t template_count;
    regex_t **regexes; /* one for each `topic_pattern` */
    size_t regex_count;
    uint64_t digest; /* of the settings outside `dimensions` */
} Config;

/* Settings from the command line, which take precedence over the config file. */
typedef struct {
    const char *parameter_file;
    const char *parameter_section;
    const Setting *set; /* --set NAME=VALUE */
    size_t set_count;
    bool runs_no_query; /* the parameters in a query's SQL may be unset */
} ConfigOverrides;

/* Returns nullptr if the config is invalid, and then stores all its errors in `diagnostics`, whose arena the caller
 * must have set. In both cases, passes the config's secrets to log_add_secret. `overrides` may be nullptr. */
[[nodiscard]] Config *config_load(const char *path, const ConfigOverrides *overrides, Diagnostics *diagnostics);
void config_free(Config *config);
/* Finds a dimension by its configured name or its unqualified table name. If `name` is nullptr, returns the only
 * dimension. Fails with ERROR_CONFIG unless exactly one dimension matches. */
[[nodiscard]] const DimensionConfig *config_find_dimension(const Config *config, const char *name, Error *error);

/* Returns the metadata column that provides `field`, or nullptr. */
const MetadataColumn *config_find_metadata_column(const DimensionConfig *dimension, const char *field);
/* Returns the dimension's topic that a stored stream belongs to, or nullptr. The rejects of a recreated topic are
 * stored under "NAME until TIME", and a topic's name cannot contain a space. */
const char *config_find_topic_of_stream(const DimensionConfig *dimension, const char *stream);

static inline bool config_reads_topic(const DimensionConfig *dimension, const char *topic) {
    return !strchr(topic, ' ') && config_find_topic_of_stream(dimension, topic);
}

/* Assumes that an unqualified table is in the schema public, because two dimensions that write to one table would
 * corrupt it. */
bool config_is_same_table(const DimensionConfig *first, const DimensionConfig *second);

/* Returns the expression that computes `field`, or nullptr. `field` may be nullptr. */
const Expression *config_find_expression(const DimensionConfig *dimension, const char *field);
/* Whether an expression computes a field of `key`. */
bool config_has_computed_key(const DimensionConfig *dimension);

/* Returns the variable whose $$NAME `text` starts with, ignoring case, or nullptr. */
const VariableConfig *config_find_referenced_variable(const DimensionConfig *dimension, const char *text);
