/* Reads a source's catalog through ODBC. */
#pragma once

#include "consumer/config/options.h"

/* `table` is written as in SQL, with or without its schema. `columns` is empty if the table has no primary key, or if
 * the driver cannot tell. Fails only if it cannot connect. */
[[nodiscard]] bool odbc_catalog_read_primary_key(Arena *arena, const char *connection_string, const char *table,
                                                 StringList *columns, Error *error);
