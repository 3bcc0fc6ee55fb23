/* Reads a dimension's watermark, its other variables, and the SQL that references them. */
#pragma once

#include "consumer/config/dimension_builder.h"

typedef struct {
    VariableConfig config;
    const ParseOptions *parse_options; /* for the initial value */
} VariableBuilder;

OptionParser read_watermark, read_variables, read_sql; /* DimensionBuilder */
OptionParser read_variable_name, read_initial_value;   /* VariableBuilder */

/* Sets the `override` of each variable that --set or the parameter file assigns a value to. */
void apply_variable_overrides(Loader *loader, DimensionBuilder *builder);
