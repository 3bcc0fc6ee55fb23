/* The truncations of a dimension's source tables. The fold applies them to every key, whenever its events arrive. */
#pragma once

#include "scd/fold/options.h"
#include "scd/postgres/db.h"

/* Sets `options->truncations`, in time order. */
[[nodiscard]] bool truncations_read(Db *db, Arena *arena, int32_t dimension_id, FoldOptions *options, Error *error);
/* Replaces the truncation of the same time and source table, if there is one. Call it in the owner's transaction. */
[[nodiscard]] bool truncations_save(Db *db, int32_t dimension_id, const Truncation *truncation, Error *error);
