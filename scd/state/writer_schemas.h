/* Copies of the Avro writer schemas that a dimension has read, so that decoding does not depend on the registry.
 *
 * `name` identifies a schema within its registry, as in `id:47`. `registry_digest` identifies the registry, because
 * the same id means another schema in another registry. */
#pragma once

#include "scd/postgres/db.h"

/* Appends the schema to `text`, or nothing if it is not stored. A `registry_digest` of 0 matches any registry. */
[[nodiscard]] bool writer_schemas_read(Db *db, int32_t dimension_id, const char *name, int64_t registry_digest,
                                       Buffer *text, Error *error);
/* Replaces a schema of the same name. */
[[nodiscard]] bool writer_schemas_save(Db *db, int32_t dimension_id, const char *name, int64_t registry_digest,
                                       const char *text, Error *error);
