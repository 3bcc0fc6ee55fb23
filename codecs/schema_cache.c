#include "codecs/schema_cache.h"
#include "codecs/json/connect_schema.h"
#include "codecs/json/json_schema.h"

#include <errno.h>
#include <stdio.h>

struct CompiledSchema {
    SchemaId id; /* for a file, only `number` is set; -1 matches any id */
    int64_t fingerprint;
    DatumPlan plan;
    bool is_expired;
    const Error *compile_error; /* deferred until a message uses the schema; nullptr if there is none */
};

static bool is_same_id(SchemaId first, SchemaId second) {
    return first.kind == second.kind && first.number == second.number && first.rest == second.rest;
}

static bool compile_json(SchemaCache *cache, const json_t *json, const AvroNode **root, Error *error) {
    bool is_json_schema = json_schema_is_schema(json);
    if (is_json_schema != (cache->serialization == SERIALIZATION_JSON)) {
        error_set(error, ERROR_RECORD, "the schema is %s JSON Schema", is_json_schema ? "a" : "not a");
        return fail_with_hint(error, "Set `serialization: %s`.", is_json_schema ? "json" : "avro");
    }
    if (!is_json_schema)
        return (*root = avro_schema_compile(&cache->arena, json, error)) ||
               fail_with_context(error, "not a valid Avro schema");
    json_t *translated = json_schema_translate(json, cache->options);
    bool ok = !translated || (*root = connect_schema_compile(&cache->arena, translated, error));
    json_decref(translated);
    return ok;
}

static CompiledSchema *compile_schema(SchemaCache *cache, SchemaId id, const Buffer *text, Error *error) {
    json_t *json = avro_schema_parse_json((Bytes){text->data, text->size}, error);
    const AvroNode *root = nullptr;
    bool is_valid = json && compile_json(cache, json, &root, error);
    json_decref(json);
    if (!is_valid)
        return nullptr;
    CompiledSchema *schema = arena_array(&cache->arena, CompiledSchema, 1);
    schema->id = id;
    Error compile_error;
    if (root && !datum_plan_compile(&schema->plan, &cache->arena, root, cache->options, &compile_error))
        schema->compile_error = arena_copy(&cache->arena, &compile_error, sizeof compile_error);
    return schema;
}

/* Reads at most one byte more than the limit, so that the parser reports a file that is too large. */
static bool read_file(const char *path, Buffer *text, Error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(error, ERROR_CONFIG, "%s", strerror(errno));
    size_t max_bytes = MEBIBYTES(MAX_SCHEMA_MIB) + 1;
    text->size = fread(buffer_extend(text, max_bytes), 1, max_bytes, file);
    bool ok = !ferror(file) || fail(error, ERROR_CONFIG, "%s", strerror(errno));
    fclose(file);
    return ok;
}

/* The records that enclose a node. A record can contain itself. */
typedef struct NodePath {
    const AvroNode *node;
    const struct NodePath *parent;
} NodePath;

/* Both schemas have the same fingerprint, and so the same structure. */
static bool have_same_logical_types(const AvroNode *first, const AvroNode *second, const NodePath *path) {
    for (const NodePath *ancestor = path; ancestor; ancestor = ancestor->parent)
        if (ancestor->node == first)
            return true;
    if (!first || !second || first->kind != second->kind || first->count != second->count)
        return first == second;
    bool is_same = first->decode_kind == second->decode_kind && type_has_same_format(first->type, second->type) &&
                   first->scale == second->scale && first->ticks_per_second == second->ticks_per_second &&
                   (first->kind == AVRO_KIND_UNION || have_same_logical_types(first->item, second->item, path));
    for (size_t i = 0; is_same && i < first->count; i++)
        is_same = have_same_logical_types(first->members[i].node, second->members[i].node, &(NodePath){first, path});
    return is_same;
}

bool schema_cache_add_files(SchemaCache *cache, const SerdeOptions *serde, Error *error) {
    for (size_t i = 0; i < serde->schema_count; i++) {
        const SchemaFile *file = &serde->schemas[i];
        Buffer text = {};
        CompiledSchema *schema = read_file(file->path, &text, error)
                                     ? compile_schema(cache, (SchemaId){.number = file->id}, &text, error)
                                     : nullptr;
        buffer_free(&text);
        if (!schema) {
            error->kind = ERROR_CONFIG;
            return fail_with_context(error, "could not read schema file \"%s\"", file->path);
        }
        if (cache->serialization == SERIALIZATION_AVRO)
            schema->fingerprint = (int64_t)avro_schema_compute_fingerprint(schema->plan.root);
        for (size_t other = 0; serde->framing == FRAMING_SINGLE_OBJECT && other < i; other++) {
            if (cache->files[other]->fingerprint != schema->fingerprint ||
                have_same_logical_types(cache->files[other]->plan.root, schema->plan.root, nullptr))
                continue;
            error_set(error, ERROR_CONFIG,
                      "the schema files \"%s\" and \"%s\" have the same fingerprint, but different logical types",
                      serde->schemas[other].path, file->path);
            return fail_with_hint(error,
                                  "A fingerprint cannot distinguish them. List only the one that the producer uses.");
        }
        arena_append(&cache->arena, cache->files, cache->file_count, schema);
    }
    return true;
}

static const CompiledSchema *find_schema_file(const SchemaCache *cache, SchemaId id) {
    const CompiledSchema *wildcard_file = nullptr;
    for (size_t i = 0; i < cache->file_count; i++) {
        const CompiledSchema *file = cache->files[i];
        if (id.kind == SCHEMA_ID_FINGERPRINT) {
            if (file->fingerprint == id.number)
                return file;
        } else if (id.kind == SCHEMA_ID_NONE || (id.kind != SCHEMA_ID_GUID && file->id.number == id.number)) {
            return file;
        } else if (file->id.number < 0 && !wildcard_file) {
            wildcard_file = file;
        }
    }
    return wildcard_file;
}

static const CompiledSchema *find_registry_schema(SchemaCache *cache, SchemaId id, Error *error) {
    for (size_t i = cache->fetched_count; i > 0; i--) {
        CompiledSchema *cached = cache->fetched[i - 1];
        if (!is_same_id(cached->id, id))
            continue;
        if (cached->is_expired && !registry_revalidate(cache->registry, id, cache->subject, error))
            return nullptr;
        cached->is_expired = false;
        return cached;
    }
    Buffer text = {};
    CompiledSchema *schema = registry_find_schema(cache->registry, id, cache->subject, &text, error)
                                 ? compile_schema(cache, id, &text, error)
                                 : nullptr;
    buffer_free(&text);
    if (schema)
        arena_append(&cache->arena, cache->fetched, cache->fetched_count, schema);
    return schema;
}

const DatumPlan *schema_cache_find(SchemaCache *cache, SchemaId id, Error *error) {
    if (cache->last_plan && is_same_id(cache->last_id, id))
        return cache->last_plan;
    const CompiledSchema *schema = find_schema_file(cache, id);
    if (!schema)
        schema = find_registry_schema(cache, id, error);
    if (!schema)
        return nullptr;
    if (schema->compile_error) {
        *error = *schema->compile_error;
        return nullptr;
    }
    cache->last_id = id;
    cache->last_plan = &schema->plan;
    return cache->last_plan;
}

void schema_cache_expire(SchemaCache *cache) {
    cache->last_plan = nullptr;
    for (size_t i = 0; i < cache->fetched_count; i++)
        cache->fetched[i]->is_expired = true;
}

const RowPlan *schema_cache_find_row_plan(const SchemaCache *cache, const RowSchema *row_schema) {
    const RowPlan *row = nullptr;
    for (size_t i = 0; !row && i < cache->file_count + cache->fetched_count; i++) {
        const CompiledSchema *schema = i < cache->file_count ? cache->files[i] : cache->fetched[i - cache->file_count];
        row = schema->compile_error ? nullptr : datum_plan_find_row_plan(&schema->plan, row_schema);
    }
    return row;
}

void schema_cache_free(SchemaCache *cache) {
    arena_free(&cache->arena);
}
