/* Checks the config against the stored mapping. The key, the policies and the column names must not change while the
 * stored history is kept. */
#pragma once

#include "scd/table/layout.h"

/* Fails with ERROR_FATAL if the config contradicts the stored mapping. Needs only `spec`, `state` and `mapping`. */
[[nodiscard]] bool settings_check_columns(const Layout *layout, Error *error);
