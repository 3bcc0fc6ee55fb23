#include "consumer/config/document.h"

#include <strings.h>
#include <xxhash.h>
#include <yaml.h>

constexpr size_t MAX_DEPTH = 32;
constexpr size_t MAX_ENTRIES = 4000;
constexpr size_t MAX_ANCHORS = 1000;
constexpr size_t MAX_EXPANDED_BYTES = 16 << 20;
constexpr size_t NODE_OVERHEAD_BYTES = 32;

typedef struct {
    const char *name;
    const Node *node;
} Anchor;

typedef struct {
    Diagnostics *diagnostics;
    Bytes text;
    yaml_parser_t yaml;
    yaml_event_t event;
    Anchor *anchors;
    size_t anchor_count;
    size_t expanded_bytes; /* the total of all nodes parsed so far */
} Parser;

const Entry *node_find_entry(const Node *map, const char *key) {
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (strcasecmp(map->entries[i].key->text, key) == 0)
            return &map->entries[i];
    return nullptr;
}

const Node *node_get(const Node *map, const char *key) {
    const Entry *entry = node_find_entry(map, key);
    return entry ? entry->value : nullptr;
}

size_t node_get_line(const Node *map, const char *key) {
    const Entry *entry = node_find_entry(map, key);
    return entry ? entry->key->line : map->line;
}

int node_get_key_length(const Node *key) {
    size_t length = strcspn(key->text, ":= ");
    return length < 200 ? (int)length : 200;
}

static size_t get_line_number(Bytes text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset && i < text.size; i++)
        line += text.data[i] == '\n';
    return line;
}

/* libyaml's messages are constant strings, so they cannot contain a secret. */
static void report_syntax_error(Parser *parser) {
    const yaml_parser_t *yaml = &parser->yaml;
    const char *cause = yaml->problem ? yaml->problem : "out of memory";
    if (yaml->error == YAML_READER_ERROR) {
        add_diagnostic(parser->diagnostics, get_line_number(parser->text, yaml->problem_offset), "not valid YAML: %s",
                       cause);
        diagnostic_set_hint(parser->diagnostics, "Save the file as UTF-8 text.");
        return;
    }
    if (yaml->context)
        add_diagnostic(parser->diagnostics, yaml->problem_mark.line + 1, "not valid YAML: %s (%s from line %zu)", cause,
                       yaml->context, yaml->context_mark.line + 1);
    else
        add_diagnostic(parser->diagnostics, yaml->problem_mark.line + 1, "not valid YAML: %s", cause);
    diagnostic_set_hint(parser->diagnostics,
                        "Indent with spaces, not tabs. Quote a value that contains \": \" or starts with a special "
                        "character, and quote ${VAR} inside braces or brackets.");
}

[[nodiscard]] static bool read_next_event(Parser *parser) {
    yaml_event_delete(&parser->event);
    if (yaml_parser_parse(&parser->yaml, &parser->event))
        return true;
    report_syntax_error(parser);
    return false;
}

[[nodiscard]] static bool check_limit(Parser *parser, size_t amount, size_t limit, const char *unit) {
    if (amount > limit)
        add_diagnostic(parser->diagnostics, parser->event.start_mark.line + 1, "the config has more than %zu %s", limit,
                       unit);
    return amount <= limit;
}

[[nodiscard]] static bool add_expanded_bytes(Parser *parser, size_t expanded_bytes) {
    parser->expanded_bytes += expanded_bytes;
    return check_limit(parser, parser->expanded_bytes, MAX_EXPANDED_BYTES, "bytes after alias expansion");
}

static const Node *parse_alias(Parser *parser) {
    for (size_t i = parser->anchor_count; i-- > 0;)
        if (strcmp(parser->anchors[i].name, (const char *)parser->event.data.alias.anchor) == 0)
            return add_expanded_bytes(parser, parser->anchors[i].node->expanded_bytes) ? parser->anchors[i].node
                                                                                       : nullptr;
    add_diagnostic(parser->diagnostics, parser->event.start_mark.line + 1,
                   "the alias does not refer to a complete anchor that precedes it");
    diagnostic_set_hint(parser->diagnostics, "If the value is a string that starts with *, quote it.");
    return nullptr;
}

[[nodiscard]] static bool parse_scalar(Parser *parser, Node *node) {
    size_t length = parser->event.data.scalar.length;
    yaml_scalar_style_t style = parser->event.data.scalar.style;
    node->text = arena_strndup(parser->diagnostics->arena, parser->event.data.scalar.value, length);
    node->is_block = style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE;
    node->is_null = style == YAML_PLAIN_SCALAR_STYLE &&
                    (length == 0 || strcmp(node->text, "~") == 0 || strcasecmp(node->text, "null") == 0);
    if (strlen(node->text) != length)
        add_diagnostic(parser->diagnostics, node->line, "the value contains a NUL character");
    return add_expanded_bytes(parser, length);
}

[[nodiscard]] static bool add_entry(Parser *parser, Node *node, Entry entry) {
    arena_append(parser->diagnostics->arena, node->entries, node->count, entry);
    return check_limit(parser, node->count, MAX_ENTRIES, "entries in one list or map");
}

[[nodiscard]] static bool merge_entries(Parser *parser, Node *map, const Node *source, size_t line) {
    if (source->kind == NODE_SCALAR)
        add_diagnostic(parser->diagnostics, line,
                       "the value of << must be an alias of a map, or a list of such aliases");
    for (size_t i = 0; i < source->count; i++) {
        Entry entry = source->entries[i];
        if (!(entry.key ? node_get(map, entry.key->text) || add_entry(parser, map, entry)
                        : merge_entries(parser, map, entry.value, line)))
            return false;
    }
    return true;
}

[[nodiscard]] static bool add_pair(Parser *parser, Node *map, Node *merges, Entry entry) {
    const Entry *duplicate = node_find_entry(map, entry.key->text);
    if (entry.key->kind != NODE_SCALAR) {
        add_diagnostic(parser->diagnostics, entry.key->line, "a map key must be a scalar");
        diagnostic_set_hint(parser->diagnostics, "Templates such as {{ name }} are not expanded; use ${NAME}.");
    } else if (strcmp(entry.key->text, "<<") == 0) {
        return add_entry(parser, merges, (Entry){nullptr, entry.value});
    } else if (duplicate) {
        add_diagnostic(parser->diagnostics, entry.key->line, "duplicate key \"%.*s\"; it is first defined on line %zu",
                       node_get_key_length(entry.key), entry.key->text, duplicate->key->line);
    } else {
        return add_entry(parser, map, entry);
    }
    return true;
}

static const Node *parse_node(Parser *parser, size_t depth);

[[nodiscard]] static bool parse_entries(Parser *parser, Node *node, size_t depth) {
    Node merges = {.kind = NODE_LIST};
    while (read_next_event(parser)) {
        if (parser->event.type == YAML_SEQUENCE_END_EVENT || parser->event.type == YAML_MAPPING_END_EVENT)
            return merge_entries(parser, node, &merges, node->line);
        Entry entry = {0};
        if (node->kind == NODE_MAP) {
            entry.key = parse_node(parser, depth + 1);
            if (!entry.key || !read_next_event(parser))
                return false;
        }
        entry.value = parse_node(parser, depth + 1);
        if (!entry.value || !(entry.key ? add_pair(parser, node, &merges, entry) : add_entry(parser, node, entry)))
            return false;
    }
    return false;
}

static const Node *parse_node(Parser *parser, size_t depth) {
    const yaml_event_t *event = &parser->event;
    if (event->type == YAML_ALIAS_EVENT)
        return parse_alias(parser);
    Arena *arena = parser->diagnostics->arena;
    Node *node = arena_array(arena, Node, 1);
    *node = (Node){.line = event->start_mark.line + 1, .text = ""};
    const yaml_char_t *name = event->data.scalar.anchor, *tag = event->data.scalar.tag;
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        node->kind = NODE_LIST;
        name = event->data.sequence_start.anchor;
        tag = event->data.sequence_start.tag;
    } else if (event->type == YAML_MAPPING_START_EVENT) {
        node->kind = NODE_MAP;
        name = event->data.mapping_start.anchor;
        tag = event->data.mapping_start.tag;
    }
    if (tag && tag[0] == '!') {
        add_diagnostic(parser->diagnostics, node->line, "YAML tags are not supported");
        diagnostic_set_hint(parser->diagnostics, "If the value is a string that starts with !, quote it.");
    }
    Anchor anchor = {name ? arena_printf(arena, "%s", (const char *)name) : nullptr, node};
    size_t start_bytes = parser->expanded_bytes;
    if (!check_limit(parser, depth, MAX_DEPTH, "levels of nesting") ||
        !add_expanded_bytes(parser, NODE_OVERHEAD_BYTES) ||
        !(node->kind == NODE_SCALAR ? parse_scalar(parser, node) : parse_entries(parser, node, depth)))
        return nullptr;
    node->expanded_bytes = parser->expanded_bytes - start_bytes;
    if (anchor.name)
        arena_append(arena, parser->anchors, parser->anchor_count, anchor);
    return check_limit(parser, parser->anchor_count, MAX_ANCHORS, "anchors") ? node : nullptr;
}

static const Node *parse_stream(Parser *parser) {
    const Node *root = nullptr;
    while (read_next_event(parser)) {
        if (parser->event.type == YAML_STREAM_END_EVENT) {
            if (!root) {
                add_diagnostic(parser->diagnostics, 1, "the config is empty");
                diagnostic_set_hint(parser->diagnostics, "Run `tidemark init` to generate a config.");
            }
            return root;
        }
        if (parser->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const Node *node = read_next_event(parser) ? parse_node(parser, 1) : nullptr;
        if (!node)
            return nullptr;
        if (node->is_null)
            continue;
        if (root) {
            add_diagnostic(parser->diagnostics, node->line, "a second YAML document starts here");
            diagnostic_set_hint(parser->diagnostics, "Remove the --- line, and list every table under `dimensions`.");
            return nullptr;
        }
        root = node;
    }
    return nullptr;
}

const Node *document_parse(Diagnostics *diagnostics, Bytes text) {
    Parser parser = {.diagnostics = diagnostics, .text = text};
    if (!yaml_parser_initialize(&parser.yaml)) {
        add_diagnostic(diagnostics, 0, "out of memory");
        return nullptr;
    }
    yaml_parser_set_input_string(&parser.yaml, text.data ? text.data : (const uint8_t *)"", text.size);
    const Node *root = parse_stream(&parser);
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    return root;
}

uint64_t node_compute_digest(const Node *node) {
    uint64_t digest = XXH3_64bits_withSeed(node->text, strlen(node->text), 2 * node->kind + node->is_null);
    for (size_t i = 0; i < node->count; i++) {
        const Entry *entry = &node->entries[i];
        uint64_t parts[] = {entry->key ? node_compute_digest(entry->key) : i, node_compute_digest(entry->value)};
        digest += XXH3_64bits(parts, sizeof parts);
    }
    return digest;
}
