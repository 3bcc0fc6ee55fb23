/* Stops a dimension whose config or table would leave the values of a masked field readable. */
#pragma once

#include "scd/table/layout.h"

/* Fails if `row_schema` has a masked field's value under another name: a likely typo, or a field that contains it. */
[[nodiscard]] bool mask_check_schema(Arena *scratch, const TableSpec *spec, const Mapping *mapping,
                                     const RowSchema *row_schema, Error *error);
/* Fails if a masked column's type cannot hold a hash. */
[[nodiscard]] bool mask_check_column_type(const Layout *layout, const TableColumn *column, Error *error);
/* Fails if a masked column from index `first_column` on has a value that is not a hash. */
[[nodiscard]] bool mask_check_stored_values(Db *db, Arena *scratch, const Layout *layout, size_t first_column,
                                            Error *error);
