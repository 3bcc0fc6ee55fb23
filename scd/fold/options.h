/* The immutable description of a table that the fold works with, and the digests and packed keys that depend on it.
 *
 * A boundary is a version's start or end as the table stores it: a multiple of `precision_us`, in the local time of
 * `zone`. Periods are always half-open here. A table without date columns gets synthetic boundaries, which only
 * preserve the order of its versions. */
#pragma once

#include "scd/event.h"
#include "scd/spec.h"

/* How the fold maintains a column. A policy maps to one or more columns: `hybrid` is a TRACK column with a PREVIOUS and
 * a CURRENT column. */
typedef enum {
    BEHAVIOR_KEY,
    BEHAVIOR_TRACK,         /* a change opens a version */
    BEHAVIOR_OVERWRITE,     /* a change updates the version in force */
    BEHAVIOR_OVERWRITE_ALL, /* a change updates every version */
    BEHAVIOR_CARRY,         /* written only when a version opens */
    BEHAVIOR_FIXED,         /* keeps its first value until the key is deleted */
    BEHAVIOR_UPDATED_AT,    /* the updated date in types 1 and 3: written only when another column changes */
    BEHAVIOR_PREVIOUS,      /* derived: the value of `source_column` before its last change */
    BEHAVIOR_CURRENT,       /* derived: the newest value of `source_column`, in every version */
    BEHAVIOR_LOOKUP,        /* derived: the fold ignores it, and the store fills it; see scd/store/temporal_join.h */
    BEHAVIOR_RETIRED,       /* derived: always NULL; a migration has left the table's column to its owner */
    BEHAVIOR_COUNT,
} ColumnBehavior;

static inline bool behavior_is_derived(ColumnBehavior behavior) {
    return behavior == BEHAVIOR_PREVIOUS || behavior == BEHAVIOR_CURRENT || behavior == BEHAVIOR_LOOKUP ||
           behavior == BEHAVIOR_RETIRED;
}

typedef struct {
    ColumnBehavior behavior;
    Type type;
    size_t source_column; /* the column from which a derived column is computed; otherwise its own index */
    size_t
        previous_value_column; /* BEHAVIOR_PREVIOUS: the column whose old value it gets when `source_column` changes */
    bool is_partial;           /* NULL in an event means unchanged */
    Value default_value;       /* of a missing field for a new key; `data` is NULL for SQL's NULL */
} ColumnOptions;

typedef enum {
    ORDER_TIME,    /* by updated date, ties by arrival */
    ORDER_LOG,     /* by arrival, corrected by log positions */
    ORDER_ARRIVAL, /* by arrival */
} Order;

/* The origin of version boundaries: the event's time, the load's clock, or a counter. */
typedef enum { TIME_SOURCE_EVENT, TIME_SOURCE_LOAD, TIME_SOURCE_NONE } TimeSource;

/* The earliest time that is not INSTANT_NONE. */
constexpr Instant EARLIEST_EVENT_TIME = INSTANT_NONE + 1;
constexpr uint32_t ALL_SOURCE_TABLES = UINT32_MAX;
constexpr size_t NO_COLUMN = SIZE_MAX;

/* A TRUNCATE of a source table, which acts as a delete of each of its keys. */
typedef struct {
    Instant time;
    Instant max_preceding_time; /* a change with a later source time follows the truncation, whatever its position */
    LogPosition position;
    uint32_t source_table; /* as in LogEvent, or ALL_SOURCE_TABLES */
} Truncation;

typedef struct {
    const ColumnOptions *columns; /* the key columns come first */
    size_t column_count, key_column_count;
    size_t time_column; /* stores the event's updated date; or NO_COLUMN */
    bool is_versioned;  /* type 2; otherwise one row for each live key */
    Order order;
    TimeSource time_source;
    WriteStrategy write_strategy;
    bool is_snapshot;                 /* each extract of the source lists every key */
    bool has_missing_fields;          /* some of the source's schemas lack a stored field */
    bool source_repeats_undated_rows; /* the source sends unchanged rows again, and has no date to identify them by */

    const Zone *zone; /* NULL if boundaries are in UTC */
    const ParseOptions *parse_options;
    int64_t precision_us;
    Instant first_start; /* the boundary at which every key's first version starts, or INSTANT_NONE */
    int64_t first_version_number;
    bool has_valid_from, has_valid_to, has_current_flag, has_version_number, has_deleted_flag;

    Instant cutover;               /* INSTANT_NONE unless rows were inherited */
    const Truncation *truncations; /* in time order */
    size_t truncation_count;

    /* Set by fold_options_compute_derived. */
    bool stores_side_records;        /* so a late event can be inserted into the key's history */
    bool overwrites_values;          /* a version's values can change while it is in force */
    bool propagates_to_all_versions; /* column_is_propagated is true for some column */
    bool row_may_differ_from_source; /* a carried or fixed value in the open row can differ from the source's */
    bool needs_values;               /* the fold needs the last row's values, not only its digest */
    bool has_exact_starts;           /* a version's start equals the time of the event that opened it */
} FoldOptions;

/* Call after setting or changing any other member. */
void fold_options_compute_derived(FoldOptions *options);

/* Whether the fold computes the column, so that events have no value for it. */
static inline bool column_is_derived(const ColumnOptions *column) {
    return behavior_is_derived(column->behavior);
}

/* Whether the column's newest value is copied to every version of the key. */
static inline bool column_is_propagated(const ColumnOptions *column) {
    return column->behavior == BEHAVIOR_OVERWRITE_ALL || column->behavior == BEHAVIOR_CURRENT;
}

static inline bool column_is_overwritten(const ColumnOptions *column) {
    return column->behavior == BEHAVIOR_OVERWRITE || column->behavior == BEHAVIOR_OVERWRITE_ALL;
}

/* Whether the column's value is computed from the key's previous row. */
static inline bool column_depends_on_previous_row(const ColumnOptions *column) {
    return column->behavior == BEHAVIOR_FIXED || column->behavior == BEHAVIOR_PREVIOUS;
}

/* Whether events are sorted by time into the key's history, rather than applied as they arrive. */
static inline bool fold_options_orders_by_time(const FoldOptions *options) {
    return options->order == ORDER_TIME && options->stores_side_records && !options->is_snapshot;
}

/* Whether the column is part of the tracked digest: a change opens a version, or replaces an unversioned row. */
static inline bool fold_options_is_compared(const FoldOptions *options, size_t column) {
    return options->is_versioned ? options->columns[column].behavior == BEHAVIOR_TRACK
                                 : column_is_overwritten(&options->columns[column]);
}

/* Converts `time` to local time, and rounds it down to the table's precision. */
static inline Instant boundary_from_instant(const FoldOptions *options, Instant time) {
    Instant local_time = options->zone ? zone_to_local(options->zone, time) : time;
    return options->precision_us == 1 ? local_time : instant_floor(local_time, options->precision_us);
}

/* Whether `boundary` can have been set by the cutover, which is moved one unit of precision later if an inherited row
 * has the same boundary. Earlier boundaries count too. */
static inline bool boundary_is_within_cutover(const FoldOptions *options, Instant boundary) {
    return options->cutover != INSTANT_NONE &&
           boundary <= boundary_from_instant(options, options->cutover) + options->precision_us;
}

/* Hashes the canonical form of the compared columns, so 1.230 equals 1.23. Overwrites `scratch`. */
Digest compute_tracked_digest(const FoldOptions *options, const Value *values, Buffer *scratch);
/* Hashes a whole event: `time`, `tracked_digest` and the other source columns. `values` is NULL for a delete.
 * Overwrites `scratch`. */
Digest compute_content_digest(const FoldOptions *options, Instant time, const Value *values, Digest tracked_digest,
                              Buffer *scratch);
/* Compares every column except key and derived columns. */
bool has_same_source_values(const FoldOptions *options, const Value *first, const Value *second);

/* Appends the key columns, each as a length and its canonical bytes. */
void key_pack(const FoldOptions *options, const Value *values, Buffer *out);
/* Removes the first column from a packed key and returns it. Integers of any width are returned as bigint. */
Value key_unpack_next(Bytes *key);
