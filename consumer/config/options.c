#include "consumer/config/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "consumer/config/keys.h"
#include "consumer/config/loader.h"
#include "consumer/config/substitute.h"

typedef struct {
    const char *name;
    int64_t size;
} Unit;

static const Unit SIZE_UNITS[] = {{"GB", 1 << 30},  {"MB", 1 << 20},  {"kB", 1 << 10},  {"B", 1},
                                  {"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"G", 1 << 30},
                                  {"M", 1 << 20},   {"K", 1 << 10},   {"", 1},          {0}};
static const Unit TIME_UNITS[] = {{"d", DAY},          {"h", HOUR},         {"min", MINUTE},    {"s", SECOND},
                                  {"ms", MILLISECOND}, {"m", MINUTE},       {"day", DAY},       {"days", DAY},
                                  {"hour", HOUR},      {"hours", HOUR},     {"sec", SECOND},    {"minute", MINUTE},
                                  {"minutes", MINUTE}, {"seconds", SECOND}, {"second", SECOND}, {0}};

bool expect_kind(Loader *loader, const char *name, const Node *node, NodeKind kind) {
    static const char *const KIND_NAMES[] = {"a single value", "a list", "a map of keys and values"};
    if (node->kind != kind)
        add_diagnostic(&loader->diagnostics, node->line, "%s must be %s, not %s", name, KIND_NAMES[kind],
                       KIND_NAMES[node->kind]);
    return node->kind == kind;
}

const char *read_scalar_string(Loader *loader, const char *name, const Node *node) {
    return expect_kind(loader, name, node, NODE_SCALAR) ? substitute_text(loader, node, false) : nullptr;
}

const char *read_secret_string(Loader *loader, const char *name, const Node *node) {
    return expect_kind(loader, name, node, NODE_SCALAR) ? substitute_text(loader, node, true) : nullptr;
}

const char *read_nonempty_string(Loader *loader, const char *name, const Node *node) {
    const char *text = read_scalar_string(loader, name, node);
    if (!text || (text[0] && !node->is_null))
        return text;
    add_diagnostic(&loader->diagnostics, node->line, "%s has no value", name);
    return nullptr;
}

const Node *node_to_list(Loader *loader, const Node *node) {
    if (node->kind == NODE_LIST)
        return node;
    Node list = {.kind = NODE_LIST, .line = node->line, .text = ""};
    arena_append(loader->arena, list.entries, list.count, (Entry){nullptr, node});
    return arena_copy(loader->arena, &list, sizeof list);
}

StringList read_string_list(Loader *loader, const char *name, const Node *node) {
    const Node *list = node_to_list(loader, node);
    StringList strings = {0};
    if (list->count == 0)
        add_diagnostic(&loader->diagnostics, node->line, "%s is an empty list", name);
    for (size_t i = 0; i < list->count; i++) {
        const char *text = read_nonempty_string(loader, name, list->entries[i].value);
        if (text)
            arena_append(loader->arena, strings.items, strings.count, text);
    }
    return strings;
}

static void check_key_is_known(Loader *loader, const char *owner, const OptionDefinition *keys, const Node *name) {
    StringList known_keys = {0};
    for (const OptionDefinition *option = keys; option->name; option++)
        if (strcasecmp(option->name, name->text) == 0)
            return;
    if (keys == CONFIG_KEYS && strncmp(name->text, "x-", 2) == 0)
        return;
    for (const OptionDefinition *option = keys; option->name; option++)
        arena_append(loader->arena, known_keys.items, known_keys.count, option->name);
    arena_append(loader->arena, known_keys.items, known_keys.count, nullptr);
    int length = node_get_key_length(name);
    add_diagnostic(&loader->diagnostics, name->line, "unknown key \"%.*s%s\" in %s", length, name->text,
                   name->text[length] ? "..." : "", owner);
    if (name->text[length] == ':' || name->text[length] == '=')
        diagnostic_set_hint(&loader->diagnostics, "Put a colon and a space between a key and its value.");
    else
        diagnostic_suggest_name(&loader->diagnostics, name->text, known_keys.items);
}

static void read_option(Loader *loader, const OptionDefinition *option, const Node *node, void *base) {
    if (node->is_null && !option->is_nullable)
        add_diagnostic(&loader->diagnostics, node->line, "%s has no value", option->name);
    else
        option->read(loader, option, node, (char *)base + option->offset);
}

void read_options(Loader *loader, const char *owner, const OptionDefinition *keys, const Node *map, void *base) {
    if (!expect_kind(loader, owner, map, NODE_MAP))
        return;
    for (size_t i = 0; i < map->count; i++)
        check_key_is_known(loader, owner, keys, map->entries[i].key);
    for (const OptionDefinition *option = keys; option->name; option++) {
        const Node *node = node_get(map, option->name);
        if (node)
            read_option(loader, option, node, base);
        else if (option->is_required)
            add_diagnostic(&loader->diagnostics, map->line, "%s needs the key \"%s\"", owner, option->name);
    }
}

void read_section(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    if (option->has_shorthand && node->kind == NODE_SCALAR)
        read_option(loader, option->keys, node, target);
    else if (!node->is_null)
        read_options(loader, option->name, option->keys, node, target);
}

void read_text(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    *(const char **)target =
        (option->is_nullable ? read_scalar_string : read_nonempty_string)(loader, option->name, node);
}

void read_optional_text(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_secret_string(loader, option->name, node);
    *(const char **)target = text && text[0] ? text : nullptr;
}

void read_secret(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    read_optional_text(loader, option, node, target);
    loader_add_secret(loader, *(const char **)target);
}

void read_path(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *path = read_nonempty_string(loader, option->name, node), *config = loader->config->path;
    const char *slash = strrchr(config, '/');
    if (path && path[0] != '/' && slash)
        path = arena_printf(loader->arena, "%.*s/%s", (int)(slash - config), config, path);
    *(const char **)target = path;
}

int parse_boolean(const char *text) {
    static const char *const LITERALS[] = {"false", "true", "no", "yes", "off", "on"};
    for (int i = 0; i < (int)COUNT_OF(LITERALS); i++)
        if (strcasecmp(text, LITERALS[i]) == 0)
            return i % 2;
    return -1;
}

void read_bool(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_nonempty_string(loader, option->name, node);
    if (text && parse_boolean(text) < 0)
        add_diagnostic(&loader->diagnostics, node->line, "%s must be true or false, not \"%s\"", option->name, text);
    else if (text)
        *(bool *)target = parse_boolean(text);
}

int parse_choice(Loader *loader, const OptionDefinition *option, const Node *node) {
    const char *text = read_nonempty_string(loader, option->name, node);
    if (!text)
        return -1;
    for (int i = 0; option->choices[i]; i++)
        if (strcasecmp(text, option->choices[i]) == 0)
            return i;
    add_diagnostic(&loader->diagnostics, node->line, "%s cannot be \"%s\"", option->name, text);
    diagnostic_suggest_name(&loader->diagnostics, text, option->choices);
    return -1;
}

void read_choice(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    int choice = parse_choice(loader, option, node);
    if (choice >= 0)
        memcpy(target, &choice, sizeof choice);
}

void read_switch(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    *(bool *)target = parse_choice(loader, option, node) == 1;
}

void read_int64(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_nonempty_string(loader, option->name, node);
    if (!text)
        return;
    char *digits = arena_array(loader->arena, char, strlen(text) + 1), *end = digits;
    for (const char *cursor = text; *cursor; cursor++)
        if (*cursor != '_') /* YAML's digit separator */
            *end++ = *cursor;
    errno = 0;
    int64_t number = strtoll(digits, &end, 10);
    if (errno || end == digits || *end || number < option->min || number > option->max)
        add_diagnostic(&loader->diagnostics, node->line,
                       "%s must be an integer from %" PRId64 " to %" PRId64 ", not \"%s\"", option->name, option->min,
                       option->max, text);
    else
        *(int64_t *)target = number;
}

void read_int32(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    int64_t number = *(int32_t *)target;
    read_int64(loader, option, node, &number);
    *(int32_t *)target = (int32_t)number;
}

/* Uses the first unit, starting at `unit`, that divides `quantity` exactly. */
static const char *format_quantity(Arena *arena, int64_t quantity, const Unit *unit) {
    while (quantity % unit->size != 0)
        unit++;
    return arena_printf(arena, "%" PRId64 "%s", quantity / unit->size, quantity ? unit->name : "");
}

static void read_quantity(Loader *loader, const OptionDefinition *option, const Node *node, const Unit *unit,
                          const char *examples, int64_t *target) {
    const Unit *units = unit;
    const char *text = read_nonempty_string(loader, option->name, node);
    if (!text)
        return;
    char *end;
    double quantity = strtod(text, &end);
    bool is_number = end != text && end == text + strspn(text, "0123456789.");
    end += strspn(end, " ");
    while (unit->name && strcasecmp(unit->name, end) != 0)
        unit++;
    if (!is_number || (!unit->name && (quantity != 0 || *end))) {
        add_diagnostic(&loader->diagnostics, node->line, "%s must be a number with a unit, not \"%s\"", option->name,
                       text);
        diagnostic_set_hint(&loader->diagnostics, "For example: %s.", examples);
        return;
    }
    quantity *= (double)unit->size;
    if (quantity < (double)option->min || quantity > (double)option->max)
        add_diagnostic(&loader->diagnostics, node->line, "%s must be from %s to %s, not \"%s\"", option->name,
                       format_quantity(loader->arena, option->min, units),
                       format_quantity(loader->arena, option->max, units), text);
    else
        *target = (int64_t)quantity;
}

void read_size(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    read_quantity(loader, option, node, SIZE_UNITS, "512kB, 64MB or 2GB", target);
}

void read_duration(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    read_quantity(loader, option, node, TIME_UNITS, "20ms, 30s, 5min, 1h or 7d", target);
}
