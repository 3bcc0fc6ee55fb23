/* Protects the rows of other tables when a command deletes rows of a dimension. */
#pragma once

#include "scd/table/layout.h"

/* Deletes the rows t of the dimension's table that meet `condition`, whose binary parameters are `parameters`. Fails
 * with ERROR_CODE_FOREIGN_KEY, and names the constraint, if a foreign key of any kind refers to one of them. */
[[nodiscard]] bool references_delete_rows(Db *db, Arena *scratch, const Layout *layout, const char *condition,
                                          const Value *parameters, size_t parameter_count, Error *error);
