/* Reads the layout of the history columns. A `preset` replaces the default layout of the SCD type, and the keys under
 * `history` then override individual settings. */
#pragma once

#include "consumer/config/dimension_builder.h"

/* Ends with nullptr. */
extern const char *const PRESET_NAMES[];

OptionParser read_scd_type, read_preset, read_hard_deletes; /* DimensionBuilder */
OptionParser read_role_column;                              /* const char *; nullptr if the column is disabled */
OptionParser read_flag_values;                              /* const char *[2], indexed by bool */
OptionParser read_open_end, read_first_start;               /* Instant */
OptionParser read_date_type;                                /* TypeKind */
OptionParser read_precision;                                /* int64_t, in microseconds */
OptionParser read_history_zone;                             /* HistorySpec */

/* Replaces the layout with the default layout of builder->config.spec.scd_type. */
void history_apply_defaults(Loader *loader, DimensionBuilder *builder);
