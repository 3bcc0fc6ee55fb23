/* Reads a dimension's `where` and the `expression` of its columns into DimensionConfig.expressions. The text is only
 * tokenized here, to confine it to one expression. PostgreSQL validates it once the source's fields are known. */
#pragma once

#include "consumer/config/columns.h"

OptionParser read_where;             /* DimensionBuilder */
OptionParser read_column_expression; /* ColumnBuilder */
