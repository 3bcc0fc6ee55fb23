/* Converts a Version to the values of a statement's parameters, in the binary format of the table's columns. */
#pragma once

#include "scd/store/write_set.h"

/* Sets `value` to the value of `parameter` for `row`. It is valid until the next call with the same `write_set`. */
[[nodiscard]] bool parameter_get_value(WriteSet *write_set, const StatementParameter *parameter, const RowWrite *row,
                                       Instant now, Value *value, Error *error);
