#include "consumer/config/names.h"

#include <ctype.h>
#include <regex.h>

#include "base/core/text.h"

constexpr int MAX_IDENTIFIER_BYTES = 63;
constexpr size_t MAX_TYPE_BYTES = 160;

/* A type name is embedded in DDL unquoted, so the pattern excludes anything that could add a clause or end the
 * statement. */
#define TYPE_IDENTIFIER "[a-z_][a-z0-9_]*"
#define TYPE_MODIFIERS "( ?\\( *[0-9]+ *(, *-?[0-9]+ *)?\\))?"
#define TYPE_SUFFIX                                                                                                    \
    "( +(varying|precision|with|without|time|zone|year|month|day|hour|minute|second|to)" TYPE_MODIFIERS ")*"
static const char TYPE_PATTERN[] =
    "^" TYPE_IDENTIFIER "(\\." TYPE_IDENTIFIER ")?" TYPE_MODIFIERS TYPE_SUFFIX "( ?\\[[0-9]*\\])*$";

bool check_identifier(Loader *loader, size_t line, const char *name) {
    if (strlen(name) > MAX_IDENTIFIER_BYTES)
        add_diagnostic(&loader->diagnostics, line, "the name \"%.100s\" exceeds PostgreSQL's limit of %d bytes", name,
                       MAX_IDENTIFIER_BYTES);
    else if (!text_is_valid_utf8_without_nul((const uint8_t *)name, strlen(name)))
        add_diagnostic(&loader->diagnostics, line, "the name \"%s\" is not valid UTF-8", name);
    else
        return true;
    return false;
}

/* Parses one identifier that ends at one of `delimiters` or at the end of the text, and advances `cursor`. Returns
 * nullptr if it is empty or incorrectly quoted. */
static const char *parse_identifier(Arena *arena, const char **cursor, const char *delimiters) {
    const char *next = *cursor + strspn(*cursor, " ");
    char *name = arena_array(arena, char, strlen(next) + 1), *end = name;
    if (*next == '"') {
        for (next++; *next != '"' || next[1] == '"'; next += *next == '"' ? 2 : 1) {
            if (!*next)
                return nullptr;
            *end++ = *next;
        }
        next += 1 + strspn(next + 1, " ");
    } else {
        for (; !strchr(delimiters, *next); next++)
            *end++ = (char)tolower((unsigned char)*next);
        while (end > name && end[-1] == ' ')
            *--end = '\0';
    }
    *cursor = next;
    return name[0] && strchr(delimiters, *next) ? name : nullptr;
}

void read_table(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    TableSpec *spec = target;
    const char *text = read_nonempty_string(loader, option->name, node), *next = text;
    if (!text)
        return;
    const char *schema = nullptr, *table = parse_identifier(loader->arena, &next, ".");
    if (table && *next == '.') {
        next++;
        schema = table;
        table = parse_identifier(loader->arena, &next, ".");
    }
    if (!table || *next) {
        add_diagnostic(&loader->diagnostics, node->line, "invalid table name \"%s\"", text);
        diagnostic_set_hint(
            &loader->diagnostics,
            "Use table or schema.table. Quote a name that contains uppercase letters or dots: 'dw.\"My.Table\"'.");
    } else if (check_identifier(loader, node->line, table) &&
               (!schema || check_identifier(loader, node->line, schema))) {
        spec->name = text;
        spec->schema = schema;
        spec->table = table;
    }
}

void read_column_name(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_nonempty_string(loader, option->name, node), *next = text;
    const char *name = text ? parse_identifier(loader->arena, &next, "") : nullptr;
    if (text && !name)
        add_diagnostic(&loader->diagnostics, node->line, "invalid column name %s", text);
    else if (name && check_identifier(loader, node->line, name))
        *(const char **)target = name;
}

void read_sql_type(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_nonempty_string(loader, option->name, node);
    if (!text)
        return;
    regex_t pattern;
    if (regcomp(&pattern, TYPE_PATTERN, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
        add_diagnostic(&loader->diagnostics, node->line, "out of memory");
        return;
    }
    if (strlen(text) <= MAX_TYPE_BYTES && regexec(&pattern, text, 0, nullptr, 0) == 0) {
        *(const char **)target = text;
    } else {
        add_diagnostic(&loader->diagnostics, node->line, "invalid SQL type name \"%s\"", text);
        diagnostic_set_hint(&loader->diagnostics, "Examples are varchar(40), text[] and dw.colour. Inside braces, "
                                                  "quote a type that contains a comma: {type: \"numeric(12,2)\"}.");
    }
    regfree(&pattern);
}
