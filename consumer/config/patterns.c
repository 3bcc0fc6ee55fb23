#include "consumer/config/patterns.h"

#include <stdio.h>
#include <xxhash.h>

#include "base/core/log.h"
#include "base/core/scanner.h"
#include "consumer/config/dimension_builder.h"
#include "scd/table/plan.h"

constexpr size_t MAX_GROUP_COUNT = 10;
constexpr size_t MAX_PATTERN_BYTES = 1000;

/* Returns N if `text` starts with {N}; otherwise -1. */
static int parse_group_reference(const char *text) {
    return text[0] == '{' && ascii_is_digit(text[1]) && text[2] == '}' ? text[1] - '0' : -1;
}

/* regcomp would read Java's \d as the letter d, and so silently match nothing. */
static const char *find_unsupported_escape(const char *pattern) {
    for (const char *next = pattern; (next = strchr(next, '\\')) && next[1]; next += 2)
        if ((ascii_is_letter(next[1]) && next[1] != 'w') || ascii_is_digit(next[1]))
            return next;
    return nullptr;
}

static void check_table_template(Loader *loader, const DimensionBuilder *builder) {
    const DimensionConfig *dimension = &builder->config;
    size_t line = node_get_line(builder->node, "table"), reference_count = 0;
    for (const char *next = dimension->spec.name; next && (next = strchr(next, '{')); next++, reference_count++) {
        int group = parse_group_reference(next);
        if (group < 0 || (size_t)group > dimension->topic_regex->re_nsub)
            add_diagnostic(&loader->diagnostics, line, "table can refer only to the groups {0} to {%zu} of the pattern",
                           dimension->topic_regex->re_nsub);
    }
    if (dimension->spec.name && !reference_count) {
        add_diagnostic(&loader->diagnostics, line, "with topic_pattern, table must refer to a group, as in 'dw.{1}'");
        diagnostic_set_hint(&loader->diagnostics, "To load several topics into one table, list them under `topic`.");
    }
}

void read_topic_pattern(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    DimensionBuilder *builder = target;
    const char *text = read_nonempty_string(loader, option->name, node);
    if (!text)
        return;
    regex_t *regex = arena_array(loader->arena, regex_t, 1);
    const char *escape = find_unsupported_escape(text);
    char cause[128] = "it is too long";
    int code = escape || strlen(text) > MAX_PATTERN_BYTES ? REG_ESIZE : regcomp(regex, text, REG_EXTENDED);
    if (escape)
        snprintf(cause, sizeof cause, "%.2s is not supported", escape);
    else if (code && code != REG_ESIZE)
        regerror(code, regex, cause, sizeof cause);
    if (code) {
        add_diagnostic(&loader->diagnostics, node->line, "invalid topic_pattern: %s", cause);
        diagnostic_set_hint(&loader->diagnostics, "Use a POSIX extended regular expression, with [0-9] for a digit.");
        return;
    }
    arena_append(loader->arena, loader->config->regexes, loader->config->regex_count, regex);
    builder->config.topic_pattern = text;
    builder->config.topic_regex = regex;
    builder->config.decoding.is_from_pattern = true;
    check_table_template(loader, builder);
}

/* A group becomes lower case, with _ for each dot and hyphen, so that the name needs no quotes. */
static const char *expand_name(Arena *arena, const char *name, const char *topic, const regmatch_t *groups) {
    Buffer expanded = {};
    for (const char *next = name; *next; next++) {
        int group = parse_group_reference(next);
        if (group < 0) {
            buffer_add_byte(&expanded, (uint8_t)*next);
            continue;
        }
        for (regoff_t i = groups[group].rm_so; i < groups[group].rm_eo; i++)
            buffer_add_byte(&expanded, (uint8_t)(topic[i] == '.' || topic[i] == '-' ? '_' : ascii_to_lower(topic[i])));
        next += 2;
    }
    const char *copy = arena_strndup(arena, expanded.data, expanded.size);
    buffer_free(&expanded);
    return copy;
}

static bool is_valid_name(const char *name) {
    return *name && strlen(name) <= MAX_IDENTIFIER_BYTES;
}

static bool report_unusable_topic(Error *error) {
    return fail_with_hint(error, "Change the pattern or its `table`, or list the topic as a dimension of its own.");
}

/* Sets `is_outranked` if `other` takes the place of `dimension`. */
static bool check_conflict(const DimensionConfig *dimension, const DimensionConfig *other, bool *is_outranked,
                           Error *error) {
    bool is_same_topic = config_reads_topic(other, dimension->topic);
    bool is_same_table = config_is_same_table(dimension, other);
    *is_outranked = other->template ? is_same_topic && is_same_table : is_same_topic || is_same_table;
    if (*is_outranked && !is_same_topic)
        log_line(LOG_LEVEL_WARNING, other->spec.name,
                 "the topic \"%s\" is not loaded, because this dimension is listed by name and has its table",
                 dimension->topic);
    if (*is_outranked || !is_same_table)
        return true;
    error_set(error, ERROR_CONFIG, "the topics \"%s\" and \"%s\" both give the table %s", other->topic,
              dimension->topic, dimension->spec.name);
    return report_unusable_topic(error);
}

bool config_match_pattern(const DimensionConfig *template, const char *topic, const DimensionConfig *const *existing,
                          size_t existing_count, Arena *arena, DimensionConfig **dimension, Error *error) {
    regmatch_t groups[MAX_GROUP_COUNT];
    *dimension = nullptr;
    /* Kafka's own topics and Debezium's heartbeats start with an underscore. POSIX finds the longest match. */
    if (*topic == '_' || regexec(template->topic_regex, topic, COUNT_OF(groups), groups, 0) || groups[0].rm_so ||
        topic[groups[0].rm_eo])
        return true;
    DimensionConfig *match = arena_copy(arena, template, sizeof *template);
    TableSpec *spec = &match->spec;
    match->template = template;
    match->topic_pattern = nullptr;
    match->topic = arena_strdup(arena, topic);
    match->topics = arena_copy(arena, &match->topic, sizeof match->topic);
    match->topic_count = 1;
    match->leader_index = XXH3_64bits(topic, strlen(topic));
    match->digest += match->leader_index;
    spec->name = expand_name(arena, spec->name, topic, groups);
    spec->schema = spec->schema ? expand_name(arena, spec->schema, topic, groups) : nullptr;
    spec->table = expand_name(arena, spec->table, topic, groups);
    bool is_outranked = false;
    for (size_t i = 0; !is_outranked && i < existing_count; i++)
        if (!check_conflict(match, existing[i], &is_outranked, error))
            return false;
    if (!is_outranked && (!is_valid_name(spec->table) || (spec->schema && !is_valid_name(spec->schema)))) {
        error_set(error, ERROR_CONFIG, "the topic \"%s\" gives the table %s, but a name must have 1 to %d bytes", topic,
                  spec->name, MAX_IDENTIFIER_BYTES);
        return report_unusable_topic(error);
    }
    *dimension = is_outranked ? nullptr : match;
    return true;
}

/* Points the lookups and dependencies at the copies in `config->dimensions`. */
static void relink_dimension(const Config *config, const DimensionConfig *dimension) {
    Error ignored;
    for (LookupSpec *lookup = dimension->spec.lookups; lookup < dimension->spec.lookups + dimension->spec.lookup_count;
         lookup++)
        lookup->parent = &config_find_dimension(config, lookup->parent->name, &ignored)->spec;
    for (size_t i = 0; i < dimension->dependency_count; i++)
        if (!dimension->dependencies[i]->topic_pattern)
            dimension->dependencies[i] = config_find_dimension(config, dimension->dependencies[i]->spec.name, &ignored);
}

bool config_expand_patterns(Config *config, const char *const *topics, size_t topic_count, Error *error) {
    Arena *arena = &config->arena;
    const DimensionConfig **dimensions = nullptr;
    size_t count = 0;
    for (const DimensionConfig *entry = config->dimensions; entry < config->dimensions + config->dimension_count;
         entry++) {
        if (entry->topic_pattern)
            arena_append(arena, config->templates, config->template_count, entry);
        else
            arena_append(arena, dimensions, count, entry);
    }
    for (size_t i = 0; i < config->template_count * topic_count; i++) {
        DimensionConfig *match;
        if (!config_match_pattern(config->templates[i / topic_count], topics[i % topic_count], dimensions, count, arena,
                                  &match, error))
            return false;
        if (match)
            arena_append(arena, dimensions, count, match);
    }
    config->dimensions = arena_array(arena, DimensionConfig, count);
    config->dimension_count = count;
    for (size_t i = 0; i < count; i++)
        config->dimensions[i] = *dimensions[i];
    for (size_t i = 0; i < count + config->template_count; i++)
        relink_dimension(config, i < count ? &config->dimensions[i] : config->templates[i - count]);
    return true;
}
