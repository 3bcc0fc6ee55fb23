/* A lookup column, bound to the child's layout and to the parent's table. See docs/facts.md for the semantics. */
#pragma once

#include "scd/spec.h"
#include "scd/table/catalog.h"

typedef struct Layout Layout;

/* The time at which a row's parent is looked up. */
typedef enum {
    LOOKUP_PERIOD,  /* throughout a type 2 row's period, which is split at the parent's boundaries */
    LOOKUP_AS_OF,   /* at the value of `as_of_column` */
    LOOKUP_CURRENT, /* now: the parent's live row */
} LookupKind;

typedef struct {
    const LookupSpec *spec;
    LookupKind kind;
    size_t column;             /* this and the next two are indexes of the child's columns */
    const size_t *key_columns; /* `spec->key_field_count` of them */
    size_t as_of_column;
    Value unresolved_value; /* NULL, or the key of the parent's unknown member */
    const Layout *parent;   /* owned by the child's layout; nullptr until the parent's table exists */
    const char *version;    /* changes with the definition, and when the parent is created or reset */
    /* Takes an array for each key column, and one of the earliest time of interest as a parent boundary. Returns the
     * 1-based array index, the surrogate key, the start and the end of each parent period, in that order. */
    const char *select_periods;
} Lookup;

/* Sets `layout->lookups`. `parents` has the layout of each LookupSpec's parent, or nullptr. */
[[nodiscard]] bool lookups_bind(Db *db, Arena *arena, Layout *layout, const Layout *const *parents, Error *error);

typedef struct {
    int32_t subscription_id, parent_id; /* as in LookupSubscription */
    bool is_checked;                    /* every row was checked against the current `Lookup.version` */
    int64_t pending_key_count;          /* changed parent keys that the child has not processed */
} LookupStatus;

/* Needs no claim. */
[[nodiscard]] bool lookup_read_status(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup,
                                      LookupStatus *status, Error *error);

/* Whether the parent's rows have periods. Otherwise its live row applies at all times. */
bool lookup_parent_is_dated(const Lookup *lookup);
/* The type of the times that `select_periods` takes and returns. */
Type lookup_get_time_type(const Lookup *lookup);
/* Whether a parent boundary is a valid child boundary without conversion. */
bool lookup_has_equal_boundaries(const Layout *layout, const Lookup *lookup);
