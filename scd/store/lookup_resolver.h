/* Fills the lookup columns of folded keys, with one query on each parent for all of them. */
#pragma once

#include "scd/fold/fold.h"
#include "scd/table/layout.h"

typedef struct {
    const Event *first_event;
    KeyHistory history; /* the fold's input */
    FoldResult result;
    bool must_verify_row; /* see write_set_add */
} FoldedKey;

/* Replaces the rows of each key's `history` and `result` with the table's rows, which are split at the boundaries of
 * the parents. A row without values is unchanged, and is kept. Allocates in `arena`. */
[[nodiscard]] bool lookup_resolver_resolve(Db *db, Arena *arena, const Layout *layout, FoldedKey *keys, size_t count,
                                           Error *error);
