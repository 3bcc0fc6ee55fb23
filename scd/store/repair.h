/* Applies a RepairPlan, and records its changes as corrections. */
#pragma once

#include "scd/table/repair_plan.h"

/* Call it in the owner's transaction, which must have locked the table before it made the plan. */
[[nodiscard]] bool repair_apply(Db *db, Arena *arena, const Layout *layout, const RepairPlan *plan, Error *error);
