/* Finds the keys whose rows break the rules of history, in one ordered pass over the table. */
#pragma once

#include "consumer/config/config.h"
#include "scd/table/layout.h"

typedef enum {
    VIOLATION_DUPLICATE,
    VIOLATION_NO_START,
    VIOLATION_EMPTY,
    VIOLATION_OVERLAP,
    VIOLATION_TWO_OPEN,
    VIOLATION_FLAG,
    VIOLATION_NUMBER,
    VIOLATION_COUNT
} Violation;

typedef struct {
    const Value *key;
    unsigned violations; /* a bit for each Violation */
    Instant start;       /* the boundary at which its first invalid row starts, or INSTANT_NONE */
} InvalidKey;

typedef struct {
    int64_t row_count, invalid_key_count;
    InvalidKey *listed_keys; /* the first invalid keys, in key order */
    size_t listed_key_count;
} HistoryReport;

/* Lists at most `limit` keys, in `arena`. Reads a large table on as many connections as `config` has writers. */
[[nodiscard]] bool verify_history(Db *db, Arena *arena, const Config *config, const Layout *layout, size_t limit,
                                  HistoryReport *report, Error *error);
