/* Checks that the config describes the inherited rows, which another tool has written. Otherwise new rows would follow
 * different conventions, and users' queries would miss either the old rows or the new ones. */
#pragma once

#include "scd/table/layout.h"

/* Compares the open end, the style of period ends and the current flag with the rows. Fails with ERROR_CONFIG. */
[[nodiscard]] bool inherited_check_conventions(Db *db, Arena *scratch, const Layout *layout, Error *error);
