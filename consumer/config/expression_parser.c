#include "consumer/config/expression_parser.h"

#include "base/core/scanner.h"
#include "consumer/config/sql_lexer.h"
#include "consumer/config/substitute.h"

typedef struct {
    Arena *arena;
    Expression *expression;
    Buffer sql;
    size_t depth; /* of parentheses and brackets */
    size_t token_count;
    const char *previous_identifier; /* nullptr unless the previous token is one */
    const char *qualifier;           /* the identifier before the previous token, if that token is a dot */
} ExpressionScan;

static bool is_blank_token(SqlToken token) {
    return token.kind == SQL_TOKEN_WHITESPACE || token.kind == SQL_TOKEN_COMMENT;
}

static const char *skip_blank_tokens(const char *text) {
    while (*text && is_blank_token(sql_read_token(text)))
        text += sql_read_token(text).length;
    return text;
}

/* Returns nullptr if the token is not an identifier. */
static const char *decode_identifier(Arena *arena, const char *text, SqlToken token) {
    bool is_quoted = token.kind == SQL_TOKEN_QUOTED_IDENTIFIER;
    if (!is_quoted && token.kind != SQL_TOKEN_WORD)
        return nullptr;
    char *name = arena_array(arena, char, token.length + 1), *end = name;
    for (size_t i = is_quoted; i < token.length - is_quoted; i += text[i] == '"' ? 2 : 1)
        *end++ = (char)(is_quoted ? text[i] : ascii_to_lower(text[i]));
    return name;
}

static void add_identifier(ExpressionScan *scan, const char *name) {
    Expression *expression = scan->expression;
    for (size_t i = 0; i < expression->identifier_count; i++)
        if (strcmp(expression->identifiers[i], name) == 0)
            return;
    arena_append(scan->arena, expression->identifiers, expression->identifier_count, name);
}

/* Omits the names of functions, of tables, and of the columns of other tables. `source.*` counts as `source`. */
static void collect_identifier(ExpressionScan *scan, const char *text, SqlToken token) {
    const char *name = decode_identifier(scan->arena, text, token), *next = skip_blank_tokens(text + token.length);
    bool is_source_member = scan->qualifier && strcmp(scan->qualifier, EXPRESSION_SOURCE_ALIAS) == 0;
    if (name && *name && *next != '(' && *next != '.' && (!scan->qualifier || is_source_member))
        add_identifier(scan, name);
    else if (*text == '*' && is_source_member)
        add_identifier(scan, EXPRESSION_SOURCE_ALIAS);
    scan->qualifier = *text == '.' ? scan->previous_identifier : nullptr;
    scan->previous_identifier = name;
}

/* Returns why the token cannot be part of an expression, or nullptr. */
static const char *check_token(ExpressionScan *scan, const char *text, SqlToken token) {
    if (token.kind == SQL_TOKEN_PARAMETER)
        return "a positional parameter";
    if (*text == ';')
        return "a semicolon";
    if (*text == ',' && !scan->depth)
        return "a comma outside parentheses";
    scan->depth += *text == '(' || *text == '[';
    if (*text != ')' && *text != ']')
        return nullptr;
    return scan->depth-- ? nullptr : "an unmatched closing parenthesis or bracket";
}

/* Returns the defect of `sql`, or nullptr. */
static const char *scan_tokens(ExpressionScan *scan, const char *sql) {
    /* Only an unterminated token extends past the newline. */
    const char *next = arena_printf(scan->arena, "%s\n)", sql), *closing = next + strlen(next) - 1;
    while (next < closing) {
        SqlToken token = sql_read_token(next);
        const char *defect = check_token(scan, next, token);
        if (defect)
            return defect;
        if (!is_blank_token(token)) {
            collect_identifier(scan, next, token);
            scan->token_count++;
        }
        /* Without the space, PostgreSQL would read the delimiter as part of a preceding identifier. */
        buffer_add_text(&scan->sql, token.kind == SQL_TOKEN_DOLLAR_STRING ? " " : "");
        buffer_add(&scan->sql, next, token.length);
        next += token.length;
    }
    return next > closing       ? "an unterminated string, quoted identifier or comment"
           : scan->depth        ? "an unclosed parenthesis or bracket"
           : !scan->token_count ? "no SQL"
                                : nullptr;
}

/* A variable's value depends on where a run starts, which must not affect the table. */
static const char *substitute_parameters(Loader *loader, const DimensionConfig *dimension, const char *setting,
                                         const Node *node) {
    bool *is_used = arena_array(loader->arena, bool, dimension->variable_count);
    const char *sql = substitute_sql(loader, node, dimension, is_used);
    for (size_t i = 0; i < dimension->variable_count; i++) {
        if (!is_used[i])
            continue;
        add_diagnostic(&loader->diagnostics, node->line, "%s reads the variable $$%s, which changes with every run",
                       setting, dimension->variables[i].name);
        diagnostic_set_hint(&loader->diagnostics, "Use a parameter. To filter by the watermark, set `older`.");
        return nullptr;
    }
    return sql;
}

static void read_expression(Loader *loader, DimensionConfig *dimension, Expression expression, const Node *node) {
    const char *sql = expect_kind(loader, expression.setting, node, NODE_SCALAR)
                          ? substitute_parameters(loader, dimension, expression.setting, node)
                          : nullptr;
    if (!sql)
        return;
    ExpressionScan scan = {.arena = loader->arena, .expression = &expression};
    const char *defect = scan_tokens(&scan, sql);
    if (defect) {
        add_diagnostic(&loader->diagnostics, node->line, "%s contains %s", expression.setting, defect);
        diagnostic_set_hint(&loader->diagnostics, "Write one SQL expression. Between YAML's braces, put it in quotes.");
    } else {
        expression.sql = arena_printf(loader->arena, "(%s)", buffer_get_cstring(&scan.sql));
        arena_append(loader->arena, dimension->expressions, dimension->expression_count, expression);
    }
    buffer_free(&scan.sql);
}

void read_where(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    read_expression(loader, target, (Expression){.setting = option->name}, node);
}

void read_column_expression(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const ColumnBuilder *column = target;
    const char *setting = arena_printf(loader->arena, "columns.%s.%s", column->spec.field, option->name);
    read_expression(loader, column->dimension, (Expression){.field = column->spec.field, .setting = setting}, node);
}
