/* The operands KEY... of `history` and `erase`. */
#pragma once

#include "consumer/cli/commands/command.h"
#include "scd/table/layout.h"

/* Returns the text of each key column as the table stores it. A masked column takes the source's value, or else a hash
 * that the table has. */
[[nodiscard]] const char *const *key_operands_read(Db *db, Arena *arena, const Layout *layout,
                                                   const Invocation *invocation, Error *error);
/* Formats "a=1, b=2", or "a, b" if `key` is nullptr. */
const char *key_operands_format(Arena *arena, const Layout *layout, const char *const *key);
