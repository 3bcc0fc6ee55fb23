#include "consumer/config/parameters.h"

#include <ctype.h>
#include <strings.h>

#include "base/core/text.h"

constexpr int MAX_SECTIONS = 10000;

typedef struct {
    const char *name;
    Parameters parameters;
} Section;

/* items[0] is [Global], which also contains the lines before the first heading. */
typedef struct {
    Section *items;
    size_t count;
} Sections;

size_t parameter_get_name_length(const char *text) {
    size_t length = 0;
    while (text[length] == '_' || (length ? isalnum : isalpha)((unsigned char)text[length]))
        length++;
    return length;
}

size_t parameter_get_reference_length(const char *text) {
    size_t name_length = text[0] == '$' && text[1] == '$' ? parameter_get_name_length(text + 2) : 0;
    return name_length ? name_length + 2 : 0;
}

const char *parameter_strip_prefix(const char *name) {
    return strncmp(name, "$$", 2) == 0 ? name + 2 : name;
}

const Parameter *parameters_find(Parameters *parameters, const char *name, size_t length, bool skip_empty) {
    const Parameter *found = nullptr;
    for (size_t i = 0; i < parameters->count; i++) {
        Parameter *parameter = &parameters->items[i];
        if (strncasecmp(parameter->name, name, length) != 0 || parameter->name[length] != '\0')
            continue;
        parameter->is_used = true;
        if (!found && (parameter->value[0] || !skip_empty))
            found = parameter;
    }
    return found;
}

bool parameter_parse_instant(const char *text, const Zone *zone, Instant *instant, Error *error) {
    static const char *const FORMATS[] = {"MM/DD/YYYY HH24:MI:SS.US", "MM/DD/YYYY HH24:MI:SS", "MM/DD/YYYY"};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (instant_parse(text, strlen(text), &(ParseOptions){.zone = zone, .date_format = FORMATS[i]}, instant, error))
            return true;
    error_set(error, ERROR_CONFIG, "\"%.100s\" is not a date", text);
    return fail_with_hint(error, "Use the format MM/DD/YYYY HH24:MI:SS or YYYY-MM-DD HH24:MI:SS.");
}

static char *trim_whitespace(char *text) {
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

static size_t find_or_add_section(Arena *arena, Sections *sections, const char *name) {
    for (size_t i = 0; i < sections->count; i++)
        if (strcasecmp(sections->items[i].name, name) == 0)
            return i;
    return arena_append(arena, sections->items, sections->count, (Section){.name = name});
}

/* Ignores lines that do not start with $$: they are comments, or session parameters such as $DBConnection. */
static void read_assignment(Diagnostics *diagnostics, char *text, size_t line, Parameters *parameters) {
    if (parameter_strip_prefix(text) == text)
        return;
    char *value = text + 2;
    char *name = trim_whitespace(strsep(&value, "="));
    if (!value || !name[0])
        add_diagnostic(diagnostics, line, "expected $$NAME=value");
    else if (!text_is_valid_utf8_without_nul((const uint8_t *)value, strlen(value)))
        add_diagnostic(diagnostics, line, "the value is not valid UTF-8");
    else
        arena_append(diagnostics->arena, parameters->items, parameters->count,
                     (Parameter){.name = name, .value = trim_whitespace(value), .line = line});
}

static void read_sections(Diagnostics *diagnostics, char *rest, Sections *sections) {
    size_t current = find_or_add_section(diagnostics->arena, sections, "Global");
    for (size_t line = 1; rest; line++) {
        char *text = trim_whitespace(strsep(&rest, "\n"));
        char *end = strchr(text, ']');
        if (text[0] != '[') {
            read_assignment(diagnostics, text, line, &sections->items[current].parameters);
        } else if (!end) {
            add_diagnostic(diagnostics, line, "the heading has no closing ]");
        } else if (sections->count > MAX_SECTIONS) {
            add_diagnostic(diagnostics, line, "the file has more than %d sections", MAX_SECTIONS);
            return;
        } else {
            *end = '\0';
            current = find_or_add_section(diagnostics->arena, sections, trim_whitespace(text + 1));
        }
    }
}

static bool is_session_heading(const char *heading, const char *session) {
    const char *separator = strcasestr(heading, ".ST:");
    return separator && strcasecmp(separator + 4, session) == 0;
}

static const char *select_section(Diagnostics *diagnostics, const Sections *sections, const char *requested) {
    if (!requested && sections->count <= 2)
        return sections->items[sections->count - 1].name;
    if (requested && requested[0] == '[')
        requested = arena_strndup(diagnostics->arena, requested + 1, strcspn(requested + 1, "]"));
    const char *found = nullptr;
    size_t match_count = 0;
    for (size_t i = 0; requested && i < sections->count; i++) {
        if (strcasecmp(sections->items[i].name, requested) == 0)
            return sections->items[i].name;
        if (is_session_heading(sections->items[i].name, requested)) {
            found = sections->items[i].name;
            match_count++;
        }
    }
    if (match_count == 1)
        return found;
    if (requested)
        add_diagnostic(diagnostics, 0, "%s section is named \"%s\"", match_count ? "more than one" : "no", requested);
    else
        add_diagnostic(diagnostics, 0, "the file has several sections, and none is selected");
    Buffer list = {0};
    for (size_t i = 0; i < sections->count; i++)
        buffer_printf(&list, " [%s]", sections->items[i].name);
    diagnostic_set_hint(diagnostics, "Set --section or parameters.section to one of:%s", buffer_get_cstring(&list));
    buffer_free(&list);
    return nullptr;
}

static void append_parameters(Arena *arena, const Section *section, Parameters *parameters) {
    for (size_t i = 0; i < section->parameters.count; i++)
        arena_append(arena, parameters->items, parameters->count, section->parameters.items[i]);
}

void parameters_parse(Diagnostics *diagnostics, Bytes text, const char *section, Parameters *parameters) {
    Arena *arena = diagnostics->arena;
    char *copy = arena_strndup(arena, text.data, text.size);
    if (strlen(copy) != text.size) {
        add_diagnostic(diagnostics, 0, "the file contains NUL bytes");
        diagnostic_set_hint(diagnostics, "Save the file as UTF-8 text.");
        return;
    }
    Sections sections = {0};
    read_sections(diagnostics, strncmp(copy, "\xEF\xBB\xBF", 3) == 0 ? copy + 3 : copy, &sections);
    const char *selected = select_section(diagnostics, &sections, section);
    if (!selected)
        return;
    /* Removing the last component of a heading gives its enclosing scope: session, then worklets, then workflow. */
    char *scope = arena_strndup(arena, selected, strlen(selected));
    for (char *end = scope + strlen(scope); end; end = memrchr(scope, '.', (size_t)(end - scope))) {
        *end = '\0';
        for (size_t i = 1; i < sections.count; i++)
            if (strcasecmp(sections.items[i].name, scope) == 0)
                append_parameters(arena, &sections.items[i], parameters);
    }
    append_parameters(arena, &sections.items[0], parameters);
}
