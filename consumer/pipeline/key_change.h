/* When a primary key changes, PostgreSQL's connector omits the unchanged TOASTed values from the new key's insert. They
 * are copied from the old key's row. */
#pragma once

#include "consumer/pipeline/ingest.h"
#include "consumer/pipeline/schema_binding.h"

/* Replaces the SIZE_UNCHANGED values of `change` where possible. Sets `is_deferred`, unless it is nullptr, if the old
 * key's delete has not been read yet. */
[[nodiscard]] bool key_change_fill_unchanged_values(Ingestor *ingestor, const Message *message,
                                                    const SchemaBinding *binding, Change *change, bool *is_deferred,
                                                    Error *error);
