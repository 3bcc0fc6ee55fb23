/* Adopts a table that already has rows. Those rows are "inherited": tidemark does not know their events. */
#pragma once

#include "scd/table/layout.h"

/* Checks that the config describes the inherited rows, and sets `cutover` to the time from which events may change
 * them. Leaves `cutover` unchanged if the table is empty. */
[[nodiscard]] bool adoption_find_cutover(Db *db, Arena *scratch, const Layout *layout, Instant *cutover, Error *error);
