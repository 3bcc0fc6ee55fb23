/* Finds the fields of a source's RowSchema by name. Names match case-insensitively. */
#pragma once

#include "base/value/change.h"

/* Compares names case-insensitively. */
bool name_list_contains(const char *const *names, size_t count, const char *name);

/* Returns the index of the field that has `name` as its name, or else as an alias. Returns SIZE_MAX, which equals
 * NO_COLUMN, if there is none. */
size_t row_schema_find_field(const RowSchema *row_schema, const char *name);
/* Sets the ERROR_CONFIG for a `setting` that names no field of `row_schema`, and returns false. */
bool row_schema_report_unknown_field(Arena *arena, const RowSchema *row_schema, const char *setting, const char *name,
                                     Error *error);
