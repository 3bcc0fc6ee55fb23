/* A cache of the compiled writer schemas of one topic's keys, or of its values. Nothing is evicted, so plans stay valid
 * until the cache is freed. Not thread-safe. */
#pragma once

#include "codecs/datum.h"

typedef struct CompiledSchema CompiledSchema;

/* Set `options`, `serialization`, `registry` and `subject`, and zero-initialize the rest. */
typedef struct {
    Arena arena;
    const DecoderOptions *options; /* nullptr for keys */
    Serialization serialization;
    Registry *registry;
    const char *subject; /* selects the registry context; may be nullptr */
    CompiledSchema **files, **fetched;
    size_t file_count, fetched_count;
    SchemaId last_id;
    const DatumPlan *last_plan;
} SchemaCache;

/* Reads and compiles the schema files of `serde`. Fails with ERROR_CONFIG. */
[[nodiscard]] bool schema_cache_add_files(SchemaCache *cache, const SerdeOptions *serde, Error *error);
/* Prefers a schema file to the registry. The plan has no `root` if a JSON Schema lists no fields. Fails as
 * registry_find_schema and datum_plan_compile do. */
[[nodiscard]] const DatumPlan *schema_cache_find(SchemaCache *cache, SchemaId id, Error *error);
/* Makes schema_cache_find revalidate each fetched schema with the registry before it next returns it. */
void schema_cache_expire(SchemaCache *cache);
/* Returns the plan that owns `row_schema`, or nullptr. */
const RowPlan *schema_cache_find_row_plan(const SchemaCache *cache, const RowSchema *row_schema);
void schema_cache_free(SchemaCache *cache);
