/* The process's membership of the consumer group. The group only elects each dimension's owner: the member that is
 * assigned one designated partition of its topic. The owner reads all partitions itself, so each key has one writer
 * whatever its partition. Offsets are committed to the group for lag monitors, and are never read back. */
#pragma once

#include "consumer/service/service.h"

typedef struct Group Group;

/* Starts the group unless `*started` is set, or the plan reads no topic. It then follows the changes of the jobs. With
 * --once it commits offsets but does not join. */
[[nodiscard]] bool group_start(Service *service, Group **started, Error *error);
/* Commits the last offsets and leaves. Accepts nullptr. */
void group_stop(Group *group);
