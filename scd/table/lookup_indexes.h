/* Plans the two indexes of a lookup: one finds the children of a parent key, and a partial one counts the unresolved
 * rows. */
#pragma once

#include "scd/table/plan.h"

/* Adds the statements for the indexes that the table lacks. */
void plan_add_lookup_indexes(Arena *arena, const LookupSpec *lookup, Plan *plan);
