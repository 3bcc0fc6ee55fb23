/* The configuration of one dimension's table, with the preset and the defaults applied. Immutable. */
#pragma once

#include "base/value/change.h"

typedef enum {
    POLICY_TRACK,
    POLICY_OVERWRITE,
    POLICY_OVERWRITE_ALL,
    POLICY_PREVIOUS,
    POLICY_HYBRID,
    POLICY_CARRY,
    POLICY_FIXED,
    POLICY_IGNORE,
    POLICY_UNSET, /* `TableSpec.other_columns` applies */
} Policy;

/* The config names of the policies before POLICY_UNSET, terminated by NULL. */
extern const char *const POLICY_NAMES[];

typedef struct {
    const char *field; /* a source field, or a path to a nested one */
    const char *name;  /* the column name; NULL for the field name in lower case */
    Policy policy;
    const char *sql_type;        /* the SQL type of a new column; NULL to derive it from the field's type */
    const char **previous_names; /* the columns for previous values, newest first; if empty, one column named with
                                    `previous_prefix` */
    size_t previous_name_count;
    const char *current_name; /* the column for the current value under POLICY_HYBRID; NULL for current_<name> */
    const char *renamed_from; /* the field's previous name, or NULL */
    bool permits_rounding;
    bool is_masked;
} ColumnSpec;

/* The roles of the history columns. A role whose entry in `HistorySpec.names` is NULL has no column. */
typedef enum {
    ROLE_SURROGATE_KEY,
    ROLE_VALID_FROM, /* in types 1 and 3, the time at which the row last changed */
    ROLE_VALID_TO,
    ROLE_CURRENT,
    ROLE_VERSION,
    ROLE_DELETED,    /* if it has a column, the period in which a key is deleted gets its own row */
    ROLE_CHECKSUM,   /* CRC-32 of the tracked columns */
    ROLE_LOADED_AT,  /* the time at which the row was last written */
    ROLE_VERSION_ID, /* dbt_scd_id */
    ROLE_CHANGED_AT, /* dbt_updated_at */
    ROLE_COUNT,
} Role;

/* The config key of each role under `history`, terminated by NULL. */
extern const char *const ROLE_NAMES[];

typedef struct {
    const char *names[ROLE_COUNT];
    const char *current_values[2]; /* the flag's text for false and for true, such as "0" and "1", or "N" and "Y" */
    const char *deleted_values[2];
    int32_t first_version;
    Instant open_end;    /* a local time; INSTANT_NONE for NULL, INSTANT_INFINITY for infinity */
    Instant first_start; /* a local time; INSTANT_NONE for the time of the key's first event */
    bool has_inclusive_ends;
    TypeKind date_type;   /* for new columns: TYPE_DATE, TYPE_TIMESTAMP or TYPE_TIMESTAMPTZ */
    int64_t precision_us; /* boundaries are multiples of this; 0 for the columns' own precision */
    const Zone *zone;     /* the zone of date and timestamp columns; the dimension's zone by default */
    const char *zone_name;
    int64_t key_multiplier; /* a key's first surrogate key is a multiple of this, and each version adds 1; 0 for plain
                               sequence numbers */
    const char *previous_prefix; /* "prev_" by default */
    int32_t fillfactor;          /* 0 for the default */
    bool has_current_index;      /* also create a partial unique index on the open rows */
    bool has_overlap_constraint; /* also create an exclusion constraint on the periods */
    bool has_system_time;        /* keep the rows that are superseded */
} HistorySpec;

typedef enum { DELETES_APPLY, DELETES_IGNORE, DELETES_REJECT } DeleteStrategy;
typedef enum { WRITES_ALL, WRITES_INSERT_ONLY, WRITES_UPDATE_ONLY } WriteStrategy;

/* MISSING_FIELD_UNSET acts like MISSING_FIELD_KEEP, except that a probable rename stops the dimension. */
typedef enum { MISSING_FIELD_KEEP, MISSING_FIELD_NULL, MISSING_FIELD_FAIL, MISSING_FIELD_UNSET } MissingFieldStrategy;

/* A field that a condition reads, and that must not disappear from the source. */
typedef struct {
    const char *field;
    const char *setting;
} RequiredField;

#define UNKNOWN_MEMBER_KEY "-1"

/* A column that holds the surrogate key of a row of another dimension, its parent. */
typedef struct {
    const char *column_name;
    const char *parent_name; /* as written in the config */
    const struct TableSpec *parent;
    const char **key_fields; /* hold the parent's natural key, in the order of its `key` */
    size_t key_field_count;
    const char *as_of; /* a field, or NULL */
} LookupSpec;

typedef struct TableSpec {
    const char *name;   /* the dimension's name: the setting `table`, verbatim */
    const char *schema; /* NULL to use the search path */
    const char *table;
    int32_t scd_type;
    const char **key_fields; /* source fields; empty if the message key determines them */
    size_t key_field_count;
    uint64_t key_expression_hash; /* of the SQL that computes `key_fields`; 0 if none is computed */
    const char *updated_at;       /* a source field, or NULL */
    bool is_from_log;             /* events come from a database's log, and are ordered by log position */
    bool is_from_topic;
    bool is_dated_by_file; /* `file_date` takes the place of `updated_at` */
    bool uses_load_clock;  /* effective: load */
    bool is_snapshot;      /* each run reads the whole source table */
    ColumnSpec *columns;
    size_t column_count;
    Policy other_columns;
    const char *mask_secret;     /* NULL unless one of `columns` is masked */
    bool are_all_fields_partial; /* set by `null_means_unchanged: true` */
    const char **partial_fields; /* the fields that `null_means_unchanged` lists */
    size_t partial_field_count;
    const char **unstored_fields; /* fields that only conditions read; stored only if `columns` lists them */
    size_t unstored_field_count;
    RequiredField *required_fields;
    size_t required_field_count;
    MissingFieldStrategy missing_field_strategy;
    const char **record_types; /* the record types to load; empty to load all */
    size_t record_type_count;
    DeleteStrategy delete_strategy;
    WriteStrategy write_strategy;
    LookupSpec *lookups;
    size_t lookup_count;
    bool has_unknown_member;
    bool has_manual_ddl;
    Instant cutover; /* for an adopted table; INSTANT_NONE for the instant after its last boundary */
    ParseOptions parse_options;
    HistorySpec history;
} TableSpec;

/* Whether the source dates its rows, by a field or by the path of their file. */
static inline bool spec_has_row_dates(const TableSpec *spec) {
    return spec->updated_at || spec->is_dated_by_file;
}

/* Whether each event has a fixed position in the history, which makes applying it idempotent. */
static inline bool spec_has_dated_events(const TableSpec *spec) {
    return spec->is_from_log ||
           (spec_has_row_dates(spec) && (spec->scd_type != 2 || spec->history.names[ROLE_VALID_FROM]));
}

/* Returns the role of the column that orders the rows of one key in a type 2 table. */
static inline Role spec_get_order_role(const TableSpec *spec) {
    const char *const *names = spec->history.names;
    return names[ROLE_VALID_FROM] ? ROLE_VALID_FROM : names[ROLE_VERSION] ? ROLE_VERSION : ROLE_SURROGATE_KEY;
}

/* Returns the entry of `columns` whose `field`, or else whose `renamed_from`, is `field`; or NULL. */
const ColumnSpec *spec_find_column(const TableSpec *spec, const char *field);
/* Returns the lookup whose column has `column_name`, ignoring case; or NULL. */
const LookupSpec *spec_find_lookup(const TableSpec *spec, const char *column_name);
/* Returns the policy of a non-key field. A field that only conditions read has POLICY_IGNORE. */
Policy spec_get_policy(const TableSpec *spec, const char *field);
/* False if `record_types` is set, and lists neither the full nor the short record name of `row_schema`. */
bool spec_loads_record(const TableSpec *spec, const RowSchema *row_schema);
/* Whether the field gets no column, unless it is part of the key. */
bool spec_ignores_field(const TableSpec *spec, const Field *field);
