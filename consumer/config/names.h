/* Parses the names of tables, columns and types, with PostgreSQL's rules for quoting and case folding. */
#pragma once

#include "consumer/config/loader.h"

OptionParser read_table;       /* TableSpec */
OptionParser read_column_name; /* const char * */
OptionParser read_sql_type;    /* const char *, which is safe to embed in DDL */

/* Adds a diagnostic and returns false if PostgreSQL would truncate `name`, or if it is not valid UTF-8. */
[[nodiscard]] bool check_identifier(Loader *loader, size_t line, const char *name);
