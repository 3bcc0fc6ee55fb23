/* Updates a dimension's lookup columns after changes of their parents.
 *
 * It finds the keys that may be stale, and sends each an EVENT_RESOLVE through its writer, which looks the parents up
 * again. The writers are flushed between reading the queue and that search: a batch that read the parent before its
 * change is then committed, and the search finds its rows. */
#pragma once

#include "consumer/pipeline/session.h"

/* Checks every row of a lookup that is new, or whose definition or parent table has changed. */
[[nodiscard]] bool lookup_sync_check_all_rows(Session *session, Error *error);
/* Processes a bounded part of each lookup's queue. May replace the layout. Sets `is_idle` if nothing was pending. */
[[nodiscard]] bool lookup_sync_process_changes(Session *session, bool *is_idle, Error *error);
