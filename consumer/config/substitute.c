#include "consumer/config/substitute.h"

#include <stdlib.h>
#include <xxhash.h>

#include "consumer/config/sql_lexer.h"

constexpr int MAX_EXPANDED_BYTES = 4 << 20;

typedef struct {
    Loader *loader;
    const Node *node;
    const char *next;
    size_t line;
    Buffer out;
    bool is_secret; /* omit parameter names from diagnostics */
    bool has_failed;
    char quote; /* the quote character of the SQL token that `next` is inside, or NUL */
    bool is_in_escape_string;
} Expansion;

static void skip_input(Expansion *expansion, size_t length) {
    for (; length > 0; length--)
        expansion->line += *expansion->next++ == '\n' && expansion->node->is_block;
}

static void copy_input(Expansion *expansion, size_t length) {
    buffer_add(&expansion->out, expansion->next, length);
    skip_input(expansion, length);
}

static bool starts_with(const Expansion *expansion, const char *prefix) {
    return strncmp(expansion->next, prefix, strlen(prefix)) == 0;
}

/* Inside an SQL string or quoted identifier, doubles each quote character of `value`. Inside E'...', also
 * doubles each backslash. */
static void append_value(Expansion *expansion, const char *value) {
    expansion->loader->substitution_digest +=
        XXH3_64bits_withSeed(value, strlen(value), XXH3_64bits(expansion->next, strlen(expansion->next)));
    for (; *value; value++) {
        if (*value == expansion->quote || (*value == '\\' && expansion->is_in_escape_string))
            buffer_add_byte(&expansion->out, (uint8_t)*value);
        buffer_add_byte(&expansion->out, (uint8_t)*value);
    }
}

static void expand_environment_variable(Expansion *expansion) {
    Loader *loader = expansion->loader;
    size_t length = parameter_get_name_length(expansion->next + 2);
    const char *name_end = expansion->next + 2 + length;
    const char *end = length && (*name_end == '}' || strncmp(name_end, ":-", 2) == 0) ? strchr(name_end, '}') : nullptr;
    if (!end || memmem(name_end, (size_t)(end - name_end), "${", 2)) {
        add_diagnostic(&loader->diagnostics, expansion->line,
                       "invalid placeholder: expected ${NAME} or ${NAME:-default}, without nesting");
        diagnostic_set_hint(&loader->diagnostics, "Write $${ for a literal ${.");
        expansion->has_failed = true;
        skip_input(expansion, strlen(expansion->next));
        return;
    }
    const char *name = arena_strndup(loader->arena, expansion->next + 2, length), *value = getenv(name);
    if (end != name_end && (!value || !value[0]))
        value = arena_strndup(loader->arena, name_end + 2, (size_t)(end - name_end - 2));
    if (value) {
        append_value(expansion, value);
    } else {
        add_diagnostic(&loader->diagnostics, expansion->line, "the environment variable %s is not set", name);
        diagnostic_set_hint(&loader->diagnostics, "Set it, or specify a default with ${%s:-default}.", name);
        expansion->has_failed = true;
    }
    skip_input(expansion, (size_t)(end + 1 - expansion->next));
}

static void expand_parameter(Expansion *expansion) {
    static const Parameter UNSET_PARAMETER = {.value = "null"};
    size_t length = parameter_get_name_length(expansion->next + 2);
    Loader *loader = expansion->loader;
    const Parameter *parameter = parameters_find(&loader->parameters, expansion->next + 2, length, false);
    if (!parameter && loader->tolerates_unset_parameters && !expansion->is_secret)
        parameter = &UNSET_PARAMETER;
    expansion->has_failed |= !parameter;
    if (parameter) {
        append_value(expansion, parameter->value);
    } else if (expansion->is_secret) {
        add_diagnostic(&loader->diagnostics, expansion->line, "the value references a $$ parameter that is not set");
        diagnostic_set_hint(&loader->diagnostics,
                            "Set it with --set or in a parameter file. For a literal $$ in a password, write $$$$.");
    } else if (!loader->has_parameter_errors) {
        add_diagnostic(&loader->diagnostics, expansion->line, "the parameter %.*s is not set", (int)length + 2,
                       expansion->next);
        diagnostic_set_hint(&loader->diagnostics, "Set it with --set %.*s=VALUE, or in a parameter file.", (int)length,
                            expansion->next + 2);
    }
    skip_input(expansion, length + 2);
}

/* Consumes one placeholder, one $${ escape or one ordinary character. */
static void expand_next(Expansion *expansion) {
    if (starts_with(expansion, "$${")) {
        skip_input(expansion, 1);
        copy_input(expansion, 2);
    } else if (starts_with(expansion, "${")) {
        expand_environment_variable(expansion);
    } else if (parameter_get_reference_length(expansion->next)) {
        expand_parameter(expansion);
    } else {
        copy_input(expansion, 1);
    }
}

static Expansion expansion_start(Loader *loader, const Node *node, bool is_secret) {
    return (Expansion){.loader = loader,
                       .node = node,
                       .next = node->text,
                       .line = node->line + node->is_block,
                       .is_secret = is_secret};
}

/* Returns false at the end of the input. If the output is too long, reports that and discards the remaining input. */
static bool can_continue(Expansion *expansion) {
    if (expansion->out.size > MAX_EXPANDED_BYTES) {
        add_diagnostic(&expansion->loader->diagnostics, expansion->line, "the value exceeds %d MB after substitution",
                       MAX_EXPANDED_BYTES >> 20);
        expansion->has_failed = true;
        expansion->out.size = 0;
        skip_input(expansion, strlen(expansion->next));
    }
    return *expansion->next != '\0';
}

static const char *expansion_finish(Expansion *expansion) {
    const char *text = expansion->has_failed
                           ? nullptr
                           : arena_strndup(expansion->loader->arena, expansion->out.data, expansion->out.size);
    buffer_free(&expansion->out);
    return text;
}

const char *substitute_text(Loader *loader, const Node *node, bool is_secret) {
    Expansion expansion = expansion_start(loader, node, is_secret);
    while (can_continue(&expansion)) {
        if (starts_with(&expansion, "$$$$")) {
            skip_input(&expansion, 2);
            copy_input(&expansion, 2);
        } else {
            expand_next(&expansion);
        }
    }
    return expansion_finish(&expansion);
}

/* Resolves whether the $$ at the cursor opens a dollar-quoted string or starts $$NAME or $${. In the ambiguous cases it
 * opens a string only if the next $$ cannot start a placeholder, and either the string is exactly $$NAME$$ or NAME is
 * not a parameter. */
static bool opens_dollar_string(Expansion *expansion) {
    const char *start = expansion->next;
    size_t length = parameter_get_reference_length(start);
    if (!length && start[2] != '{')
        return true;
    const char *closing = strstr(start + 2, "$$");
    if (!closing || parameter_get_reference_length(closing) || closing[2] == '{')
        return false;
    return !length || closing == start + length ||
           !parameters_find(&expansion->loader->parameters, start + 2, length - 2, false);
}

/* If a variable of `dimension` is referenced at the cursor, copies the reference unchanged and returns true. */
static bool copy_variable_reference(Expansion *expansion, const DimensionConfig *dimension, bool *is_used) {
    const VariableConfig *variable = config_find_referenced_variable(dimension, expansion->next);
    if (variable) {
        is_used[variable - dimension->variables] = true;
        copy_input(expansion, parameter_get_reference_length(expansion->next));
    }
    return variable;
}

/* Expands the placeholders in the string or quoted identifier at the cursor. */
static void expand_quoted_token(Expansion *expansion, SqlToken token, const DimensionConfig *dimension, bool *is_used) {
    const char *end = expansion->next + token.length;
    expansion->quote = sql_get_quote(token.kind);
    expansion->is_in_escape_string = token.kind == SQL_TOKEN_ESCAPE_STRING;
    while (expansion->next < end && can_continue(expansion)) {
        const char *start = expansion->next;
        if (expansion->is_in_escape_string && start[0] == '\\' && start[1])
            copy_input(expansion, 2);
        else if (!copy_variable_reference(expansion, dimension, is_used))
            expand_next(expansion);
        /* A quote in the default of ${NAME:-default} is part of the value, so it does not end the token. */
        if (*start == '$' && memchr(start, expansion->quote, (size_t)(expansion->next - start)))
            end = sql_find_quoted_end(expansion->next, token.kind);
    }
    expansion->quote = '\0';
    expansion->is_in_escape_string = false;
}

const char *substitute_sql(Loader *loader, const Node *node, const DimensionConfig *dimension, bool *is_used) {
    Expansion expansion = expansion_start(loader, node, false);
    while (can_continue(&expansion)) {
        if (copy_variable_reference(&expansion, dimension, is_used))
            continue;
        if (starts_with(&expansion, "${") || (starts_with(&expansion, "$$") && !opens_dollar_string(&expansion))) {
            expand_next(&expansion);
            continue;
        }
        SqlToken token = sql_read_token(expansion.next);
        if (sql_get_quote(token.kind))
            expand_quoted_token(&expansion, token, dimension, is_used);
        else
            copy_input(&expansion, token.length);
    }
    return expansion_finish(&expansion);
}
