/* Reads the `metadata` of a dimension's columns into DimensionConfig.metadata_columns. */
#pragma once

#include "consumer/config/columns.h"

OptionParser read_column_metadata; /* ColumnBuilder */
/* Gives each metadata column that has no policy and is not in the key the policy carry. */
void apply_metadata_policies(DimensionConfig *dimension);
