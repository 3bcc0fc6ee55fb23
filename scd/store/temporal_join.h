/* Converts between a key's own versions, which the fold works on, and the rows of a table with lookups, which are those
 * versions split at the boundaries of their parents. Does no I/O. */
#pragma once

#include "scd/fold/key_history.h"

typedef struct {
    Instant start, end; /* boundaries of the child */
    Value surrogate_key;
} ParentPeriod;

/* The values of one lookup column for one version. */
typedef struct {
    size_t column;
    Value default_value;         /* outside all periods */
    const ParentPeriod *periods; /* sorted, and without overlaps */
    size_t period_count;
    bool follows_period; /* LOOKUP_PERIOD; an inherited row keeps the stored value of such a column */
} ColumnTimeline;

/* Returns the value at `time`, and lowers `end` to the time at which it can next change. */
Value temporal_join_get_value(const ColumnTimeline *timeline, Instant time, Instant *end);

/* Merges the adjacent rows of a fetched `history` that belong to one version. Sets `stored_rows` to the original ones.
 */
void temporal_join_merge_rows(const FoldOptions *options, Arena *arena, KeyHistory *history);

/* Returns the start of the key's last inherited row, or INSTANT_NONE. Such rows are never merged, and only the last is
 * split, from the cutover on. */
Instant temporal_join_get_last_inherited_start(const FoldOptions *options, const KeyHistory *history);

typedef struct {
    const FoldOptions *options;
    Arena *arena;
    Instant last_inherited_start;
    Version *rows;
    size_t row_count;
} JoinedRows;

/* Appends the rows of `version`, which must follow the versions that were added before. `timelines` has an element for
 * each lookup. `stored` is the stored row with the same start, or nullptr. */
void temporal_join_add_version(JoinedRows *joined, const Version *version, const Version *stored,
                               const ColumnTimeline *timelines, size_t timeline_count);
