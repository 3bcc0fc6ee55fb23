/* Orders an event of a database's log against the key's earlier events. An event is dropped only on proof that it was
 * applied. See "Logs" in README.md. */
#pragma once

#include "scd/fold/fold_state.h"

typedef enum {
    LOG_ORDER_NEWEST,
    LOG_ORDER_TIED,      /* the newest, or part of a resent transaction; applying it is correct in both cases */
    LOG_ORDER_OLDER,     /* precedes the key's newest event */
    LOG_ORDER_RESENT,    /* already applied */
    LOG_ORDER_REDUNDANT, /* a tombstone that follows its delete, or that has nothing to delete */
} LogOrder;

[[nodiscard]] LogOrder log_order_classify(const FoldState *fold, const Event *event);
/* Records the event in the key's LogState. `time` is when it was applied, or INSTANT_NONE if it was not. */
void log_order_record(FoldState *fold, const Event *event, LogOrder order, Instant time);
/* Returns the cursor of the event's partition and GTID origin, or NULL. */
const LogCursor *log_order_find_cursor(const LogState *state, const Event *event);
/* Whether `event` deletes a source row that no longer has the key, so that it must not close the key. */
bool log_order_is_foreign_delete(const LogState *state, const Event *event);
