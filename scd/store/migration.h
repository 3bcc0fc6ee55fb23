/* Applies a MigrationPlan. It keeps the rows, the offsets, the watermarks and the rejects. */
#pragma once

#include "scd/table/migration_plan.h"

/* Call it in the owner's transaction, with a plan that was made in that transaction. */
[[nodiscard]] bool migration_apply(Db *db, Arena *arena, const MigrationPlan *plan, Error *error);
