/* Decides whether an event is loaded, according to the settings `deletes`, `where` and `older` and to the prune cutoff.
 */
#pragma once

#include "consumer/pipeline/router.h"

typedef enum {
    FILTER_ACCEPT,
    FILTER_SKIP,
    FILTER_REJECT, /* the function's `error` is the ERROR_RECORD */
} FilterAction;

FilterAction filter_check_delete(const Session *session, Error *error);
/* Fails with ERROR_CONFIG if the table cannot close a row that does not match `where`. `deletes` does not apply. */
[[nodiscard]] bool filter_check_where(const Session *session, Error *error);
FilterAction filter_check_event_time(const Session *session, const Event *event, EventOrigin origin, Error *error);
/* Whether a delete changes the table. */
bool filter_applies_deletes(const Session *session);
