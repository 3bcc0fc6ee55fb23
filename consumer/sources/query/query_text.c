#include "consumer/sources/query/query_text.h"

#include "consumer/config/parameters.h"
#include "consumer/config/sql_lexer.h"

/* Fails for a string that consists of a variable reference, and for a positional parameter. */
[[nodiscard]] static bool check_token(const DimensionConfig *config, const char *text, SqlToken token, Error *error) {
    const VariableConfig *variable =
        token.kind == SQL_TOKEN_STRING ? config_find_referenced_variable(config, text + 1) : nullptr;
    if (variable && token.length == strlen(variable->name) + strlen("'$$'")) {
        error_set(error, ERROR_CONFIG, "the query has $$%s between quotes", variable->name);
        return fail_with_hint(error, "A variable is bound as a typed parameter. Write $$%s without quotes or TO_DATE.",
                              variable->name);
    }
    if (config->query.odbc ? *text == '?' : token.kind == SQL_TOKEN_PARAMETER) {
        error_set(error, ERROR_CONFIG, "the query contains the positional parameter %.*s", (int)token.length, text);
        return fail_with_hint(error, "Replace it with a variable, such as $$%s.", config->variables[0].name);
    }
    return true;
}

bool query_text_rewrite(Buffer *out, const DimensionConfig *config, VariableWriter *write_variable, void *context,
                        Error *error) {
    size_t statement_end = out->size;
    for (const char *next = config->query.sql; *next;) {
        const VariableConfig *variable = config_find_referenced_variable(config, next);
        if (variable) {
            /* Without the space, the replacement could be part of a preceding identifier. */
            buffer_add_byte(out, ' ');
            write_variable(context, out, (size_t)(variable - config->variables));
            statement_end = out->size;
            next += parameter_get_reference_length(next);
            continue;
        }
        SqlToken token = sql_read_token(next);
        if (!check_token(config, next, token, error))
            return false;
        buffer_add(out, next, token.length);
        if (*next != ';' && token.kind != SQL_TOKEN_WHITESPACE && token.kind != SQL_TOKEN_COMMENT)
            statement_end = out->size;
        next += token.length;
    }
    out->size = statement_end;
    return true;
}

static void write_numbered_parameter(void *has_variables, Buffer *out, size_t variable_index) {
    buffer_printf(out, "$%zu", variable_index + 1);
    *(bool *)has_variables = true;
}

bool query_text_prepare(Buffer *out, const DimensionConfig *config, bool *has_variables, Error *error) {
    *has_variables = false;
    return query_text_rewrite(out, config, write_numbered_parameter, has_variables, error);
}
