/* The sequence that generates surrogate keys. The table's own sequence is used if it has one, so that other loaders can
 * continue after tidemark. Call these functions in the owner's transaction. */
#pragma once

#include "scd/postgres/db.h"

typedef struct Layout Layout;

typedef struct {
    const char *name;   /* quoted; NULL if the table has no surrogate key */
    bool allows_ranges; /* one setval may allocate many consecutive numbers */
    bool is_watched; /* any external insert uses the sequence too, and so leaves a detectable gap between two ranges */
} SurrogateSequence;

/* Finds the table's sequence or creates one, and advances it beyond the keys in the table. Without an index on the
 * surrogate key, advances it only if `is_first_load`. */
[[nodiscard]] bool sequence_prepare(Db *db, Arena *arena, const Layout *layout, bool is_first_load,
                                    SurrogateSequence *sequence, Error *error);
/* If a crash or a failover may have lost commits, advances the sequence beyond the numbers that they may have used. */
[[nodiscard]] bool sequence_skip_lost_numbers(Db *db, const Layout *layout, int64_t max_surrogate_number, Error *error);
