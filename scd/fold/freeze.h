/* Adapts a key's side records to a migration or an erasure, so that a rebuild still gives the key's present rows. See
 * "Frozen entries" in README.md. */
#pragma once

#include "scd/fold/fold.h"

/* Gives the new form of every stored value. A value may be one that an event omitted. */
typedef struct {
    Value (*map)(const void *context, Arena *arena, size_t column, Value value);
    const void *context;
} ValueMapper;

/* Replaces the columns whose element of `replacements` is not SIZE_UNCHANGED. Borrows that array. */
ValueMapper value_mapper_from_replacements(const Value *replacements);

/* Returns a mapped copy of `values`, which may be NULL. */
const Value *freeze_map_values(const FoldContext *context, const Value *values, ValueMapper mapper);
/* The same for the values of `rows`. */
Version *freeze_map_rows(const FoldContext *context, const Version *rows, size_t row_count, ValueMapper mapper);

/* `history` is a full history under `old_options`, which has the same columns as `context->options`. `result` has all
 * side records that the key needs, so the stored ones must be deleted first. Its rows are mapped too. */
void freeze_history(const FoldContext *context, const FoldOptions *old_options, const KeyHistory *history,
                    ValueMapper mapper, FoldResult *result);
