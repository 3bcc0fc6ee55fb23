/* Compares a key's stored rows with its folded rows, and lists the writes that turn the former into the latter. */
#pragma once

#include "scd/fold/key_history.h"

typedef enum {
    ROW_KEEP,
    ROW_INSERT,
    ROW_CLOSE, /* updates only the end and the current flag, which can also reopen the row */
    ROW_REWRITE,
    ROW_REMOVE,
} RowAction;

typedef struct {
    RowAction action;
    const Version *stored; /* NULL for ROW_INSERT */
    Version *version;      /* NULL for ROW_REMOVE */
} RowChange;

/* A period in which the rows of fact tables must refer to `after` instead of `before`. Either may be NULL. */
typedef struct {
    Instant start, end;
    const Version *before, *after;
} Correction;

typedef struct {
    RowChange *rows; /* one for each folded row, in order; then the removals */
    size_t row_count;
    Correction *corrections;
    size_t correction_count;
} Diff;

/* Matches folded rows with stored rows, and copies the surrogate key of each match to `folded`. */
Diff diff_rows(const FoldOptions *options, Arena *arena, const KeyHistory *stored, Version *folded,
               size_t folded_count);
/* Adds to `diff` the periods in which another row is in force, among those that start at or before `published_boundary`
 * or the key's newest stored event: fact tables may have been loaded up to either. */
void diff_corrections(Arena *arena, const KeyHistory *stored, size_t folded_count, Instant published_boundary,
                      Diff *diff);
