/* The settings `columns.*.mask` and `mask_secret`. */
#pragma once

#include "consumer/config/dimension_builder.h"
#include "consumer/config/loader.h"

OptionParser read_mask; /* bool */

/* Sets the dimension's `mask_secret` if one of its columns is masked, and reports the fields that cannot be. */
void apply_masks(Loader *loader, DimensionBuilder *builder);
