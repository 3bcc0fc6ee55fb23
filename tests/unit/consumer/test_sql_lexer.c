#include "consumer/config/sql_lexer.h"
#include "consumer/sources/query/query_text.h"
#include "tests/unit/base/testing.h"

static void reads_first_token(void **) {
    static const struct {
        SqlTokenKind kind;
        const char *token, *remainder;
    } CASES[] = {
        {SQL_TOKEN_WHITESPACE, " \t\r\n", "x"},
        {SQL_TOKEN_COMMENT, "-- it's", "\nx"},
        {SQL_TOKEN_COMMENT, "--", "\rx"},
        {SQL_TOKEN_COMMENT, "/* a /* b */ ' */", " */"},
        {SQL_TOKEN_COMMENT, "/*/ */", "x"},
        {SQL_TOKEN_STRING, "'it''s'", " 'x'"},
        {SQL_TOKEN_STRING, "'a\\'", " 'x'"},
        {SQL_TOKEN_ESCAPE_STRING, "E'a\\'''\\\\'", " 'x'"},
        {SQL_TOKEN_ESCAPE_STRING, "e'a' -- it's\n '\\''", "\nx"},
        {SQL_TOKEN_QUOTED_IDENTIFIER, "\"a\"\"'b\\\"", ".\"c\""},
        {SQL_TOKEN_DOLLAR_STRING, "$$$$", "$$"},
        {SQL_TOKEN_DOLLAR_STRING, "$$ it's $a$ $$", "x"},
        {SQL_TOKEN_DOLLAR_STRING, "$é1$ $$ $É1$ $$é1$", "x"},
        {SQL_TOKEN_PARAMETER, "$12", "$ $12$"},
        {SQL_TOKEN_WORD, "date", "'\\'"},
        {SQL_TOKEN_WORD, "größe_1$a$$", " x"},
        {SQL_TOKEN_WORD, "sales_", "$$REGION"},
        {SQL_TOKEN_WORD, "sales_", "${REGION}"},
        {SQL_TOKEN_WORD, "sales_", "$${REGION}"},
        {SQL_TOKEN_OTHER, "$", "tag x$"},
        {SQL_TOKEN_OTHER, "-", " -"},
        /* Unterminated tokens. */
        {SQL_TOKEN_COMMENT, "/* /* */", ""},
        {SQL_TOKEN_STRING, "'a''", ""},
        {SQL_TOKEN_ESCAPE_STRING, "E'a\\", ""},
        {SQL_TOKEN_QUOTED_IDENTIFIER, "\"", ""},
        {SQL_TOKEN_DOLLAR_STRING, "$$$", ""},
        {SQL_TOKEN_DOLLAR_STRING, "$a$a$", ""},
    };
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *text = arena_printf(&arena, "%s%s", CASES[i].token, CASES[i].remainder);
        SqlToken token = sql_read_token(text);
        assert_string_equal(arena_strndup(&arena, text, token.length), CASES[i].token);
        assert_int_equal(token.kind, CASES[i].kind);
    }
    arena_free(&arena);
}

static bool prepare_query(const char *sql, Buffer *out, bool *has_variables, Error *error) {
    VariableConfig variables[] = {{.name = "SINCE"}, {.name = "HIRED"}};
    DimensionConfig config = {.query.sql = sql, .variables = variables, .variable_count = COUNT_OF(variables)};
    out->size = 0;
    return query_text_prepare(out, &config, has_variables, error);
}

static void query_binds_variables_outside_strings_and_comments(void **) {
    static const struct {
        const char *sql, *expected;
        bool has_variables;
    } CASES[] = {
        {"a>$$hired or b between$$SINCE and c; -- end\n;", "a> $2 or b between $1 and c", true},
        {"/* /* */ ' */ E'\\'' || $$SINCE", "/* /* */ ' */ E'\\'' ||  $1", true},
        {"'x $$SINCE;', $q$ $$SINCE $1$q$, a$1 /* $$SINCE */", "'x $$SINCE;', $q$ $$SINCE $1$q$, a$1", false},
    };
    Buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        bool has_variables;
        assert_true(prepare_query(CASES[i].sql, &out, &has_variables, &(Error){0}));
        assert_string_equal(buffer_get_cstring(&out), CASES[i].expected);
        assert_int_equal(has_variables, CASES[i].has_variables);
    }
    buffer_free(&out);
}

static void query_rejects_quoted_variable_and_positional_parameter(void **) {
    Buffer out = {0};
    Error error;
    assert_false(prepare_query("a > '$$since'", &out, &(bool){false}, &error));
    assert_contains(error.message, "$$SINCE between quotes");
    assert_false(prepare_query("a > $12", &out, &(bool){false}, &error));
    assert_contains(error.message, "positional parameter $12");
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_first_token),
        cmocka_unit_test(query_binds_variables_outside_strings_and_comments),
        cmocka_unit_test(query_rejects_quoted_variable_and_positional_parameter),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
