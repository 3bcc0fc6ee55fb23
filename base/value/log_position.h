/* The position of a change in a source database's log. */
#pragma once

#include <stddef.h>
#include <stdint.h>

constexpr size_t LOG_POSITION_PART_COUNT = 4;

typedef struct {
    uint64_t parts[LOG_POSITION_PART_COUNT]; /* most significant first; may be local to one server */
    uint64_t transaction_number;             /* of a GTID, which survives a failover; 0 without one */
    uint32_t origin;                         /* digest of the GTID's server or domain; 0 without a GTID */
    uint32_t sequence;                       /* order within the transaction; 0 if the connector does not send it */
    bool is_known;
    bool may_tie; /* different changes of one key can share parts[0] and parts[1], with the other parts in any order */
} LogPosition;

/* False only for GTIDs of different origins, whose numbers and binlog positions are both unrelated. */
static inline bool log_position_has_same_origin(const LogPosition *first, const LogPosition *second) {
    return !first->origin || !second->origin || first->origin == second->origin;
}

static inline bool log_position_is_comparable(const LogPosition *first, const LogPosition *second) {
    return first->is_known && second->is_known && log_position_has_same_origin(first, second);
}

static inline bool log_position_has_same_gtid(const LogPosition *first, const LogPosition *second) {
    return first->origin && first->origin == second->origin && first->transaction_number == second->transaction_number;
}

/* Orders by GTID if both positions have one of the same origin, and then by `parts`. */
static inline int log_position_compare(const LogPosition *first, const LogPosition *second) {
    if (first->origin && first->origin == second->origin && first->transaction_number != second->transaction_number)
        return first->transaction_number < second->transaction_number ? -1 : 1;
    for (size_t i = 0; i < LOG_POSITION_PART_COUNT; i++)
        if (first->parts[i] != second->parts[i])
            return first->parts[i] < second->parts[i] ? -1 : 1;
    return 0;
}
