#include "codecs/registry/schema_inline.h"

#include <stdlib.h>

#include "codecs/avro/limits.h"

/* One level of type nesting takes up to four JSON levels: a record, its field list, a field and a union. */
constexpr int MAX_JSON_NESTING_DEPTH = 4 * MAX_NESTING_DEPTH;

typedef struct {
    Arena arena;
    json_t *available; /* full name -> definition */
    json_t *visited;   /* full name -> definition, for those already in the output */
    bool is_too_deep;
} Inliner;

static bool is_definition(const json_t *json) {
    const char *type = json_get_member_text(json, "type");
    return type && (strcmp(type, "record") == 0 || strcmp(type, "error") == 0 || strcmp(type, "enum") == 0 ||
                    strcmp(type, "fixed") == 0);
}

static json_t *expand_type(Inliner *inliner, json_t *type, const char *namespace, int depth);

static void expand_member(Inliner *inliner, json_t *object, const char *name, const char *namespace, int depth) {
    json_t *member = json_object_get(object, name);
    if (member)
        json_object_set_new(object, name, expand_type(inliner, member, namespace, depth + 1));
}

static json_t *expand_definition(Inliner *inliner, json_t *definition, const char *namespace, int depth) {
    const char *name = avro_get_defined_name(&inliner->arena, definition, namespace);
    if (!name)
        return json_incref(definition);
    if (json_object_get(inliner->visited, name))
        return json_string(name);
    json_object_set(inliner->visited, name, definition);
    /* The definition may be inlined into another namespace, so make its own explicit. */
    namespace = avro_get_namespace(&inliner->arena, name);
    json_object_set_new(definition, "namespace", json_string(namespace));
    json_t *fields = json_object_get(definition, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        expand_member(inliner, json_array_get(fields, i), "type", namespace, depth);
    return json_incref(definition);
}

static json_t *expand_name(Inliner *inliner, json_t *name, const char *namespace, int depth) {
    const char *candidates[] = {avro_qualify_name(&inliner->arena, json_string_value(name), namespace),
                                json_string_value(name)};
    for (size_t i = 0; i < COUNT_OF(candidates) && !json_object_get(inliner->visited, candidates[i]); i++) {
        json_t *definition = json_object_get(inliner->available, candidates[i]);
        if (definition)
            return expand_definition(inliner, definition, "", depth);
    }
    return json_incref(name);
}

/* Returns a new reference to the JSON that replaces `type`. */
static json_t *expand_type(Inliner *inliner, json_t *type, const char *namespace, int depth) {
    inliner->is_too_deep |= depth > MAX_JSON_NESTING_DEPTH;
    if (inliner->is_too_deep)
        return json_null();
    if (json_is_string(type))
        return expand_name(inliner, type, namespace, depth);
    if (is_definition(type))
        return expand_definition(inliner, type, namespace, depth);
    for (size_t i = 0; i < json_array_size(type); i++)
        json_array_set_new(type, i, expand_type(inliner, json_array_get(type, i), namespace, depth + 1));
    expand_member(inliner, type, "type", namespace, depth);
    expand_member(inliner, type, "items", namespace, depth);
    expand_member(inliner, type, "values", namespace, depth);
    return json_incref(type);
}

bool schema_inline_references(json_t *schema, json_t *referenced, Buffer *text, Error *error) {
    /* A first pass with no `available` definitions collects every definition, including nested ones. */
    Inliner inliner = {.visited = json_object()};
    json_decref(expand_type(&inliner, referenced, "", 0));
    inliner.available = inliner.visited;
    inliner.visited = json_object();
    json_t *inlined = expand_type(&inliner, schema, "", 0);
    char *serialized = inliner.is_too_deep ? nullptr : json_dumps(inlined, JSON_COMPACT | JSON_ENCODE_ANY);
    bool ok = serialized || fail(error, ERROR_RECORD, "types nest deeper than the limit of %d", MAX_NESTING_DEPTH);
    if (serialized)
        buffer_add_text(text, serialized);
    free(serialized);
    json_decref(inlined);
    json_decref(inliner.available);
    json_decref(inliner.visited);
    arena_free(&inliner.arena);
    return ok;
}
