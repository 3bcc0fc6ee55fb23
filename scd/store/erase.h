/* Erases one key, or some of its columns, from every table that tidemark writes, and records the erasure. */
#pragma once

#include "scd/table/layout.h"

typedef struct {
    const Value *key;                /* a value for each key column */
    const char *const *column_names; /* results of erase_find_column; without any, the key's rows are removed */
    size_t column_count;
    const char *end_offsets; /* as in Erasure */
} EraseRequest;

typedef struct {
    int64_t row_count, superseded_row_count, child_row_count;
    ErasedRejectCounts rejects;
} EraseResult;

/* Returns the exact name of a column that can be erased. Otherwise fails with ERROR_CONFIG. */
[[nodiscard]] const char *erase_find_column(const Layout *layout, const char *name, Error *error);
/* Call it in the owner's transaction. `layout` is from layout_open, or from layout_inspect if nothing was loaded. */
[[nodiscard]] bool erase_key(Db *db, const Layout *layout, const EraseRequest *request, EraseResult *result,
                             Error *error);
