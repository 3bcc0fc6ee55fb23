/* Compares the config and the table with the stored mapping, and plans the changes of `tidemark migrate`. Planning
 * writes nothing. */
#pragma once

#include "scd/table/layout.h"
#include "scd/table/plan.h"

typedef struct {
    const char *old_name, *new_name;
    bool is_key;
} ColumnRename;

typedef struct {
    const TableSpec *spec;
    DimensionState state; /* with the new `settings` */
    SystemTime system_time;
    Plan table;          /* the new mapping, and the DDL */
    Mapping old_mapping; /* the same columns and names, with the stored behaviors and masks */
    ColumnRename *renames;
    size_t rename_count;
    bool changes_behaviors, adds_masks, ends_system_time;
    const char **descriptions; /* one for each change */
    size_t description_count;
} MigrationPlan;

/* Fails if the config would still contradict the stored history after the migration. */
[[nodiscard]] bool migration_plan_make(Db *db, Arena *arena, const TableSpec *spec, MigrationPlan *plan, Error *error);
