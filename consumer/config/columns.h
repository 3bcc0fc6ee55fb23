/* Reads a dimension's `columns` map into TableSpec.columns. */
#pragma once

#include "consumer/config/dimension_builder.h"

typedef struct {
    ColumnSpec spec;
    const char *previous_prefix; /* the value of history.previous_prefix */
    DimensionConfig *dimension;
} ColumnBuilder;

OptionParser read_columns;          /* DimensionBuilder */
OptionParser read_previous_columns; /* ColumnBuilder */
