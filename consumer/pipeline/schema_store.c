#include "consumer/pipeline/schema_store.h"

#include <stdlib.h>

#include "codecs/avro/cursor.h"
#include "scd/state/writer_schemas.h"

/* Excludes the URL's credentials, which can change without a change of registry. */
static int64_t compute_registry_digest(const Config *config) {
    const char *url = config->registry.url;
    const char *host = url && strrchr(url, '@') ? strrchr(url, '@') + 1 : url;
    return host ? (int64_t)XXH3_64bits(host, strlen(host)) : 0;
}

static bool load_schema(void *context, const char *name, Buffer *text, Error *error) {
    DimensionLease *lease = context;
    if (!lease->state.id)
        return true;
    Db *db = pool_acquire(lease->pool, error);
    bool ok = db && writer_schemas_read(db, lease->state.id, name, compute_registry_digest(lease->config), text, error);
    pool_release(lease->pool, db);
    return ok;
}

static bool save_schema(void *context, const char *name, const char *text, Error *error) {
    DimensionLease *lease = context;
    /* Every server encoding can store ASCII, and a schema's `doc` strings can be in any language. */
    json_t *schema = avro_schema_parse_json(bytes_from_cstring(text), error);
    char *ascii = schema ? json_dumps(schema, JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII) : nullptr;
    bool ok = ascii && dimension_lease_write(lease, error, writer_schemas_save, name,
                                             compute_registry_digest(lease->config), ascii);
    free(ascii);
    json_decref(schema);
    return ok;
}

SchemaStore schema_store_from_lease(DimensionLease *lease, bool refreshes_schemas) {
    return (SchemaStore){lease, load_schema, save_schema, refreshes_schemas};
}
