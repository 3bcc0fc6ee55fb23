#include "consumer/cli/arguments.h"
#include "tests/unit/base/testing.h"

typedef struct {
    Arena arena;
    Arguments arguments;
    Error error;
} ParseResult;

/* Splits `line` into arguments at spaces, except inside single quotes. */
static bool parse_command_line(ParseResult *result, const char *line, const char *default_config) {
    char *argv[32] = {"tidemark"}, *rest = arena_printf(&result->arena, "%s", line);
    int argc = 1;
    while (rest && *rest) {
        bool is_quoted = *rest == '\'';
        rest += is_quoted;
        argv[argc++] = strsep(&rest, is_quoted ? "'" : " ");
    }
    return arguments_parse(&result->arena, argc, argv, default_config, &result->arguments, &result->error);
}

static void accepts_options_in_any_position(void **) {
    ParseResult result = {0};
    assert_true(parse_command_line(
        &result, "--set A=b=c rejects --yes discard c.conf 1 --log-format=json 2 --set=B= -- -3", nullptr));
    const Arguments *arguments = &result.arguments;
    assert_ptr_equal(arguments->command->function, command_rejects_discard);
    assert_string_equal(arguments->config_path, "c.conf");
    assert_true(arguments->invocation.yes && arguments->json_log);
    assert_int_equal(arguments->invocation.argument_count, 3);
    assert_string_equal(arguments->invocation.arguments[2], "-3");
    assert_int_equal(arguments->overrides.set_count, 2);
    assert_string_equal(arguments->overrides.set[0].value, "b=c");
    arena_free(&result.arena);
}

static void uses_default_config_if_none_is_named(void **) {
    static const char *const CASES[][2] = {{"history dw.t 1", "default.yaml"},
                                           {"history o.YML dw.t 1", "o.YML"},
                                           {"run", "default.yaml"},
                                           {"produce -", "default.yaml"},
                                           {"run o.conf", "o.conf"}};
    ParseResult result = {0};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_true(parse_command_line(&result, CASES[i][0], "default.yaml"));
        assert_string_equal(result.arguments.config_path, CASES[i][1]);
    }
    arena_free(&result.arena);
}

static void reports_usage_errors(void **) {
    static const char *const CASES[][2] = {
        {"stauts c", "Did you mean tidemark status?"},
        {"run c --onse", "Did you mean --once?"},
        {"reset c --json", "reset does not take --json"},
        {"run c --limit", "--limit needs a value"},
        {"run c --dimension --once", "--dimension needs a value"},
        {"run c --once=1", "--once takes no value"},
        {"run c --limit 0", "integer from 1"},
        {"run c --limit 1 --limit 2", "specified more than once"},
        {"run c --set A", "NAME=VALUE"},
        {"run c --log-format xml", "text or json"},
        {"run", "needs a config"},
        {"run c d", "too many arguments"},
        {"history c t", "history CONFIG TABLE KEY..."},
        {"history c t -5", "Put -- before"},
        {"offsets c", "show, set"},
        {"prune c", "prune needs --before"},
        {"init --topic a --file b", "exactly one of --topic, --file, --from-table"},
        {"init --topic a --set A=b", "init does not take --set"},
    };
    ParseResult result = {0};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_false(parse_command_line(&result, CASES[i][0], nullptr));
        assert_int_equal(result.error.kind, ERROR_CONFIG);
        assert_contains(arena_printf(&result.arena, "%s %s", result.error.message, result.error.hint), CASES[i][1]);
    }
    arena_free(&result.arena);
}

static void every_example_parses_and_is_in_the_help(void **) {
    ParseResult result = {0};
    for (const Command *command = COMMANDS; command->name; command++) {
        assert_true(parse_command_line(&result, arena_printf(&result.arena, "help %s", command->name), nullptr));
        Buffer help = {0};
        arguments_print_help(&help, result.arguments.command);
        for (char *rest = arena_printf(&result.arena, "%s", command->examples); rest;) {
            char *example = strsep(&rest, "\n");
            assert_contains(buffer_get_cstring(&help), example);
            assert_true(parse_command_line(&result, strsep(&example, "<"), "default.yaml"));
            assert_ptr_equal(result.arguments.command, command);
        }
        buffer_free(&help);
    }
    arena_free(&result.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_options_in_any_position),
        cmocka_unit_test(uses_default_config_if_none_is_named),
        cmocka_unit_test(reports_usage_errors),
        cmocka_unit_test(every_example_parses_and_is_in_the_help),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
