/* Plans the DDL for a table that does not exist yet. */
#pragma once

#include "scd/table/plan.h"

/* `plan->catalog` must have exactly the mapped columns. Adds the history columns to it, and to `plan` the statements
 * that create the table and its indexes. Only reads `db`. */
void plan_create_table(Db *db, Arena *arena, const TableSpec *spec, const char *schema, Plan *plan);
