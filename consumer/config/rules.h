/* Validates combinations of settings. */
#pragma once

#include "consumer/config/dimension_builder.h"

/* Reports settings that are valid individually but conflict. Call after all keys of the dimension have been read. */
void check_dimension(Loader *loader, const DimensionBuilder *builder);
