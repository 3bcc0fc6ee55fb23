/* Computes the value that is bound to a query's variable, so that the query misses no row.
 *
 * A row gets its date or its number when its transaction runs, but becomes visible only when that commits. Each read
 * therefore records the start time of the oldest open transaction. The next read starts no later than that time or, for
 * an integer, at the greatest value that had been read by that time. */
#pragma once

#include "consumer/sources/query/query_driver.h"

typedef struct {
    int64_t *values;         /* to bind: one for each variable */
    bool *is_explicit_skip;  /* for each variable */
    int64_t *current_values; /* of each integer variable, before this read; INSTANT_NONE if it has none */
} LowerBounds;

/* `row_schema` is that of the transformed rows, or nullptr if it is not known yet. */
[[nodiscard]] bool lower_bounds_compute(const Session *session, const RowSchema *row_schema, Arena *arena,
                                        LowerBounds *bounds, Error *error);
/* Call it when every row of the read is committed. */
[[nodiscard]] bool lower_bounds_record_read(Session *session, const LowerBounds *bounds,
                                            const SourceTransactions *transactions, Error *error);
