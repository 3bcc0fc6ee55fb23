/* The state of one dimension while its keys are read. Private to this directory. */
#pragma once

#include "consumer/config/loader.h"

typedef enum { HARD_DELETES_IGNORE, HARD_DELETES_INVALIDATE, HARD_DELETES_NEW_RECORD } HardDeletes;

typedef struct {
    DimensionConfig config; /* must be first: parsers convert a DimensionBuilder pointer to a DimensionConfig pointer */
    const Node *node;       /* the dimension's map */
    const char *preset;     /* an item of PRESET_NAMES, or nullptr */
    HardDeletes hard_deletes;
    size_t *column_lines;     /* the line of each of config.spec.columns */
    bool *is_variable_in_sql; /* one for each of config.variables; nullptr if there is no query */
} DimensionBuilder;
