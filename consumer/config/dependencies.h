/* Parses `lookups` and `depends_on`, and links the dimensions that they name. */
#pragma once

#include "consumer/config/dimension_builder.h"

OptionParser read_lookups;    /* DimensionBuilder */
OptionParser read_lookup_key; /* LookupSpec */
OptionParser read_depends_on; /* DimensionConfig */

/* Call it once all dimensions are read. `list` has their nodes. Reports unknown names and cycles. */
void link_dimensions(Loader *loader, const Node *list);
