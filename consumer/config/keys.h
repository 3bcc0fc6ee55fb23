/* The tables of all config keys. docs/config.md describes each key. */
#pragma once

#include "consumer/config/options.h"

extern const OptionDefinition CONFIG_KEYS[];    /* the top level; describes Config */
extern const OptionDefinition DIMENSION_KEYS[]; /* an item of `dimensions`; describes DimensionBuilder */
extern const OptionDefinition HISTORY_KEYS[];   /* a dimension's `history`; describes DimensionBuilder */
