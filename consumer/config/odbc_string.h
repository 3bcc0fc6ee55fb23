/* Parses an ODBC connection string: NAME=VALUE pairs between semicolons. A value in braces may contain semicolons, and
 * has }} for a closing brace. */
#pragma once

#include "consumer/config/config.h"

typedef struct {
    Setting *items;
    size_t count;
    const char **secrets; /* each secret value, both as it is written and decoded */
    size_t secret_count;
} OdbcAttributes;

/* Fails with ERROR_CONFIG, without quoting `text`. `attributes` is valid also then. */
[[nodiscard]] bool odbc_string_parse(Arena *arena, const char *text, OdbcAttributes *attributes, Error *error);
/* Returns the value of the first attribute named `name`, ignoring case, or nullptr. */
const char *odbc_string_find(const OdbcAttributes *attributes, const char *name);
