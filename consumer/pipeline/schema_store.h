/* Stores a dimension's writer schemas in PostgreSQL, so that a restart or a replay needs no registry. */
#pragma once

#include "consumer/pipeline/dimension_lease.h"

/* Borrows `lease`. With `refreshes_schemas`, the registry's schemas replace stored ones that differ. */
SchemaStore schema_store_from_lease(DimensionLease *lease, bool refreshes_schemas);
