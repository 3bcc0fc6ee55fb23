/* The keys that a connector's snapshot lacks are known only when every partition has been read past that snapshot. */
#pragma once

#include "consumer/sources/topic/topic.h"

/* Completes each pending snapshot that every partition has passed. With `may_wait`, it sleeps until the snapshot's last
 * messages must have reached the broker. */
[[nodiscard]] bool snapshot_barrier_check(TopicReader *reader, bool may_wait, Error *error);

/* Whether a snapshot in this topic waits for snapshot_barrier_check. */
bool snapshot_barrier_is_pending(const TopicReader *reader);
