/* Reads the stored rows and side records of a list of keys, as one KeyHistory for each. */
#pragma once

#include "scd/fold/window.h"
#include "scd/table/layout.h"

/* Owns the query results that the histories borrow from. Set the first three members, and zero-initialize the rest. */
typedef struct {
    const Layout *layout;
    Arena *arena;
    bool is_side_table_empty;
    PGresult **results;
    size_t result_count;
    size_t result_bytes; /* the total size of `results` */
    Buffer scratch;
} Fetcher;

typedef enum { FETCH_LATEST_STATE, FETCH_BOUNDED_WINDOW, FETCH_WINDOW, FETCH_FULL_HISTORY } FetchExtent;

/* Returns one KeyHistory for each key, or NULL on failure. A fetch of windows reads each key's element of `windows`,
 * and needs an index on the key. */
[[nodiscard]] KeyHistory *fetch_histories(Fetcher *fetcher, Db *db, const Bytes *keys, size_t count, FetchExtent extent,
                                          const Window *windows, Error *error);
/* Frees the results. Call it before the arena is reset. */
void fetcher_release(Fetcher *fetcher);
