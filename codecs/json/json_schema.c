#include "codecs/json/json_schema.h"

#include <stdlib.h>

#include "codecs/avro/limits.h"
#include "codecs/json/connect_schema.h"

/* References can expand exponentially. Any further type is loaded as jsonb. */
constexpr size_t MAX_TYPE_COUNT = 100'000;

typedef struct {
    const json_t *root;
    const DecoderOptions *options;
    size_t type_count;
} Translator;

static const struct {
    const char *format, *connect_name;
} STRING_FORMATS[] = {{"date-time", "io.debezium.time.ZonedTimestamp"},
                      {"date", "io.debezium.time.IsoDate"},
                      {"uuid", "io.debezium.data.Uuid"}};

static bool is_text(const json_t *json, const char *text) {
    return json_get_cstring(json) && strcmp(json_get_cstring(json), text) == 0;
}

bool json_schema_is_schema(const json_t *json) {
    return !json_object_get(json, "fields") &&
           (json_object_get(json, "$schema") || json_object_get(json, "properties") ||
            is_text(json_object_get(json, "type"), "object"));
}

/* Returns the only item of `list` that does not describe null, or nullptr. */
static const json_t *find_non_null_item(const json_t *list) {
    const json_t *found = nullptr;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (is_text(item, "null") || is_text(json_object_get(item, "type"), "null"))
            continue;
        if (found)
            return nullptr;
        found = item;
    }
    return found;
}

/* Returns nullptr for a reference to another document. */
static const json_t *follow_reference(const json_t *root, const char *reference) {
    const json_t *target = *reference++ == '#' ? root : nullptr;
    for (const char *end; target && *reference == '/'; reference = end) {
        end = strchrnul(++reference, '/');
        target = json_object_getn(target, reference, (size_t)(end - reference));
    }
    return target && !*reference ? target : nullptr;
}

/* Follows references, and removes the alternative null. Returns nullptr if no single type remains. */
static const json_t *resolve_schema(const Translator *translator, const json_t *schema) {
    for (int step = 0; schema && step < MAX_NESTING_DEPTH; step++) {
        const char *reference = json_get_member_text(schema, "$ref");
        const json_t *alternatives = json_object_get(schema, json_object_get(schema, "oneOf") ? "oneOf" : "anyOf");
        if (!reference && (!alternatives || json_object_get(schema, "type")))
            return schema;
        schema = reference ? follow_reference(translator->root, reference) : find_non_null_item(alternatives);
    }
    return nullptr;
}

static json_t *translate_type(Translator *translator, const json_t *schema, int depth);

static void add_nested_fields(Translator *translator, const json_t *object, json_t *result, int depth) {
    const json_t *properties = json_object_get(object, "properties");
    for (size_t i = 0; translator->options && i < translator->options->path_count; i++) {
        const char *path = translator->options->paths[i];
        char *names = strdup(path);
        const json_t *schema = object;
        for (char *remaining_names = names; schema && remaining_names;)
            schema = json_find_member_ignoring_case(json_object_get(resolve_schema(translator, schema), "properties"),
                                                    strsep(&remaining_names, "."));
        if (schema && !json_find_member_ignoring_case(properties, path))
            connect_schema_add_field(result, path, translate_type(translator, schema, depth + 1));
        free(names);
    }
}

typedef struct {
    const char *name;
    const json_t *schema;
    json_int_t order;
} Property;

static int compare_properties(const void *first, const void *second) {
    json_int_t first_order = ((const Property *)first)->order, second_order = ((const Property *)second)->order;
    return (first_order > second_order) - (first_order < second_order);
}

/* A nested object is a struct only if Connect wrote it. Any other stays whole as jsonb, with its unlisted properties.
 */
static json_t *translate_object(Translator *translator, const json_t *object, int depth) {
    json_t *schemas = json_object_get(object, "properties"), *schema;
    Property *properties = must_calloc(json_object_size(schemas) + 1, sizeof *properties);
    size_t count = 0;
    bool is_from_connect = false;
    const char *name;
    json_object_foreach(schemas, name, schema) {
        const json_t *index = json_object_get(schema, "connect.index");
        is_from_connect |= index != nullptr;
        properties[count] = (Property){name, schema, index ? json_integer_value(index) : (json_int_t)count};
        count++;
    }
    qsort(properties, count, sizeof *properties, compare_properties);
    json_t *result = count && (is_from_connect || !depth) ? connect_schema_new("struct", "open") : nullptr;
    for (size_t i = 0; result && i < count; i++)
        connect_schema_add_field(result, properties[i].name,
                                 translate_type(translator, properties[i].schema, depth + 1));
    if (result && !is_from_connect)
        add_nested_fields(translator, object, result, depth);
    free(properties);
    return result;
}

static json_t *translate_array(Translator *translator, const json_t *schema, int depth) {
    json_t *items = translate_type(translator, json_object_get(schema, "items"), depth + 1);
    return json_pack("{s:s, s:b, s:o}", "type", "array", "optional", true, "items", items);
}

static json_t *translate_string(const json_t *schema) {
    json_t *result = connect_schema_new("string", nullptr);
    for (size_t i = 0; i < COUNT_OF(STRING_FORMATS); i++)
        if (is_text(json_object_get(schema, "format"), STRING_FORMATS[i].format))
            json_object_set_new(result, "name", json_string(STRING_FORMATS[i].connect_name));
    return result;
}

/* Returns nullptr if only jsonb can hold the values. */
static json_t *translate_base_type(Translator *translator, const json_t *schema, int depth) {
    const json_t *type = json_object_get(schema, "type"), *connect_type = json_object_get(schema, "connect.type");
    type = json_is_array(type) ? find_non_null_item(type) : type;
    if (is_text(connect_type, "map"))
        return nullptr;
    if (json_get_cstring(connect_type))
        return connect_schema_new(json_get_cstring(connect_type), nullptr);
    if (is_text(type, "string"))
        return translate_string(schema);
    if (is_text(type, "integer") || is_text(type, "boolean"))
        return connect_schema_new(is_text(type, "integer") ? "int64" : "boolean", nullptr);
    if (is_text(type, "number"))
        return connect_schema_new("string", "number");
    return is_text(type, "array") ? translate_array(translator, schema, depth)
                                  : translate_object(translator, schema, depth);
}

static json_t *translate_type(Translator *translator, const json_t *schema, int depth) {
    schema = resolve_schema(translator, schema);
    bool is_within_limits = depth < MAX_NESTING_DEPTH && ++translator->type_count < MAX_TYPE_COUNT;
    json_t *result = schema && is_within_limits ? translate_base_type(translator, schema, depth) : nullptr;
    if (!result)
        return depth ? connect_schema_new("string", "any") : nullptr;
    if (!json_object_get(result, "name"))
        json_object_set(result, "name", json_object_get(schema, "title"));
    json_object_set(result, "parameters", json_object_get(schema, "connect.parameters"));
    return result;
}

json_t *json_schema_translate(const json_t *schema, const DecoderOptions *options) {
    return translate_type(&(Translator){.root = schema, .options = options}, schema, 0);
}
