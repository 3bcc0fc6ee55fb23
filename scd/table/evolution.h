/* Checks a source's schema against those that the dimension has loaded before. Some changes need a decision by the
 * user: a probable rename, another record type, or the removal of a field that a condition reads. */
#pragma once

#include "scd/state/mapping.h"
#include "scd/state/row_schemas.h"

/* Returns `row_schema`, or a copy in which the two names of each `renamed_from` are aliases of each other. */
const RowSchema *evolution_apply_renames(Arena *arena, const TableSpec *spec, const RowSchema *row_schema);

/* `mapping` must not include the changes for `row_schema` yet. If the check passes and `row_schema` is new, appends it
 * to `history`. */
[[nodiscard]] bool evolution_check_schema(Arena *arena, const TableSpec *spec, const Mapping *mapping,
                                          const RowSchema *row_schema, int64_t registry_id, RowSchemaHistory *history,
                                          Error *error);

/* Whether a schema lacks a stored field that an earlier schema had. */
bool evolution_has_missing_fields(const Mapping *mapping, const RowSchemaHistory *history);
