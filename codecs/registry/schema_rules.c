#include "codecs/registry/schema_rules.h"

#include <fnmatch.h>
#include <string.h>

#include "codecs/avro/schema.h"

typedef struct {
    Arena arena;
    const json_t *rule_tags;    /* empty: the rule covers every field */
    const json_t *tags_by_path; /* tags that the registry keeps outside the schema */
} RuleScope;

static bool has_rule_tag(const RuleScope *scope, const json_t *tags) {
    for (size_t i = 0; i < json_array_size(tags); i++)
        for (size_t j = 0; j < json_array_size(scope->rule_tags); j++)
            if (json_equal(json_array_get(tags, i), json_array_get(scope->rule_tags, j)))
                return true;
    return false;
}

static bool is_covered(RuleScope *scope, const char *record_name, const json_t *field) {
    if (!json_array_size(scope->rule_tags) || has_rule_tag(scope, json_object_get(field, "confluent:tags")))
        return true;
    const char *name = json_get_member_text(field, "name"), *pattern;
    const char *path = arena_printf(&scope->arena, "%s.%s", record_name, name ? name : "");
    json_t *tags;
    json_object_foreach((json_t *)scope->tags_by_path, pattern, tags) {
        if (has_rule_tag(scope, tags) && fnmatch(pattern, path, 0) == 0)
            return true;
    }
    return false;
}

static void mark_fields(RuleScope *scope, json_t *type, const char *namespace) {
    for (size_t i = 0; i < json_array_size(type); i++)
        mark_fields(scope, json_array_get(type, i), namespace);
    if (!json_is_object(type))
        return;
    static const char *const NESTED_TYPES[] = {"type", "items", "values"};
    for (size_t i = 0; i < COUNT_OF(NESTED_TYPES); i++)
        mark_fields(scope, json_object_get(type, NESTED_TYPES[i]), namespace);
    const json_t *fields = json_object_get(type, "fields");
    const char *record_name = fields ? avro_get_defined_name(&scope->arena, type, namespace) : nullptr;
    for (size_t i = 0; record_name && i < json_array_size(fields); i++) {
        json_t *field = json_array_get(fields, i);
        if (is_covered(scope, record_name, field))
            json_object_set_new(field, ENCRYPTED_ATTRIBUTE, json_true());
        mark_fields(scope, json_object_get(field, "type"), avro_get_namespace(&scope->arena, record_name));
    }
}

static bool is_encryption_rule(const json_t *rule) {
    const char *type = json_get_member_text(rule, "type");
    return type && strncmp(type, "ENCRYPT", strlen("ENCRYPT")) == 0 && !json_is_true(json_object_get(rule, "disabled"));
}

bool schema_rules_has_encryption(const json_t *response) {
    const char *list_name;
    json_t *rules;
    json_object_foreach(json_object_get(response, "ruleSet"), list_name, rules) {
        for (size_t i = 0; i < json_array_size(rules); i++)
            if (is_encryption_rule(json_array_get(rules, i)))
                return true;
    }
    return false;
}

bool schema_rules_mark_encrypted_fields(json_t *schema, const json_t *response, Error *error) {
    const char *list_name;
    json_t *rules;
    json_object_foreach(json_object_get(response, "ruleSet"), list_name, rules) {
        for (size_t i = 0; i < json_array_size(rules); i++) {
            const json_t *rule = json_array_get(rules, i);
            const char *type = json_get_member_text(rule, "type");
            if (!is_encryption_rule(rule))
                continue;
            if (strcmp(type, "ENCRYPT") != 0) {
                error_set(error, ERROR_FATAL, "the rule %.40s encrypts the entire payload", type);
                return fail_with_hint(error,
                                      "tidemark cannot decrypt. Read a topic that contains the decrypted records.");
            }
            RuleScope scope = {.rule_tags = json_object_get(rule, "tags"),
                               .tags_by_path = json_object_get(json_object_get(response, "metadata"), "tags")};
            mark_fields(&scope, schema, "");
            arena_free(&scope.arena);
        }
    }
    return true;
}
