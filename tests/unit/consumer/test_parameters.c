#include "tests/unit/consumer/config_support.h"

#define CONFIG_PREFIX "postgres: dbname=dw\ndimensions:\n  key: id\n  updated_at: u\n"
#define PARAMETERIZED_CONFIG                                                                                           \
    CONFIG_PREFIX                                                                                                      \
    "  table: $$Schema.$$TABLE\n  file: $$FILE\n  timezone: Europe/Berlin\n  variables: {$$HIRED: hired}\n"

static const char PARAMETERS[] = "\xEF\xBB\xBF# nightly\r\n[Global]\r\n$$SCHEMA=dw\r\n$$TABLE=global\r\n$$FILE=g\r\n"
                                 "[HR.WF:wf_load]\r\n$$table = workflow \r\n$$FILE=w\r\n"
                                 "[HR.WF:wf_load.ST:s_emp]\r\n$DBConnection_Src=ora\r\n; $$FILE=no\r\n$$FILE=a=b\r\n"
                                 "$$SET_MAX_DATE=01/02/1970 01:00:00.000005\r\n$$HIRED=\r\n"
                                 "[HR.WF:wf_load2.ST:s_other]\r\n$$FILE=other\r\n$$SET_MAX_DATE=soon\r\n";

static void innermost_section_has_precedence(void **) {
    write_text_file("p.par", PARAMETERS);
    static const char *const SECTIONS[] = {"hr.wf:WF_LOAD.st:s_emp", "[HR.WF:wf_load.ST:s_emp]", "s_emp"};
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        Config *config = load_valid_config(PARAMETERIZED_CONFIG "parameters: p.par\n",
                                           &(ConfigOverrides){.parameter_section = SECTIONS[i]});
        assert_string_equal(config->dimensions->spec.name, "dw.workflow");
        assert_string_equal(config->dimensions->file, "a=b");
        assert_int_equal(config->dimensions->variables[0].override, DAY + 5);
        assert_true(config->dimensions->variables[1].override == INSTANT_NONE);
        config_free(config);
    }
}

static void set_overrides_parameter_file(void **) {
    write_text_file("p.par", "[F.WF:w.ST:s]\n$$SCHEMA=dw\n$$TABLE=t\n$$FILE=f\n$$SET_MAX_DATE=01/01/2000\n");
    const Setting set[] = {{"table", "first"}, {"$$Table", "mine"}, {"set_max_date", "1970-01-03T00:00:00Z"}};
    Config *config =
        load_valid_config(PARAMETERIZED_CONFIG, &(ConfigOverrides){"p.par", nullptr, set, COUNT_OF(set), false});
    assert_string_equal(config->dimensions->spec.table, "mine");
    assert_int_equal(config->dimensions->variables[0].override, 2 * DAY);
    config_free(config);
}

static void diagnostics_include_location(void **) {
    write_text_file("p.par", PARAMETERS);
    assert_diagnostic(PARAMETERIZED_CONFIG, &(ConfigOverrides){.parameter_file = "p.par"},
                      "[HR.WF:wf_load] [HR.WF:wf_load.ST:s_emp]");
    assert_diagnostic(PARAMETERIZED_CONFIG, &(ConfigOverrides){"p.par", "s_none", nullptr, 0, false},
                      "p.par: no section is named");
    assert_diagnostic(PARAMETERIZED_CONFIG, &(ConfigOverrides){"p.par", "s_other", nullptr, 0, false},
                      "p.par:17: SET_MAX_DATE: \"soon\" is not a");
    assert_diagnostic(PARAMETERIZED_CONFIG, &(ConfigOverrides){.parameter_file = "absent"}, "absent: cannot read");
    assert_diagnostic(PARAMETERIZED_CONFIG, nullptr, "c.yaml:6: the parameter $$FILE is not set");
    assert_diagnostic(CONFIG_PREFIX "  table: t\n  query: |\n    select 1\n    from $$T\n", nullptr,
                      "c.yaml:8: the parameter $$T");
    assert_diagnostic(PARAMETERIZED_CONFIG,
                      &(ConfigOverrides){"p.par", "s_emp", &(Setting){"SET_MAXDATE", "x"}, 1, false},
                      "has no variable or parameter SET_MAXDATE\nhint: Did you mean \"SET_MAX_DATE\"?");
}

static void sql_substitution_preserves_strings_and_variables(void **) {
    static const char *const CASES[][2] = {
        {"from $$T where u > $$set_max_date", "from emp where u > $$set_max_date"},
        {"'$$WHO', \"$$T\"", "'O''Brien', \"emp\""},
        {"$$ it's $$, $$T", "$$ it's $$, emp"},
        {"$$'a$$, $$$$, $$T", "$$'a$$, $$$$, emp"},
        {"$$two words$$, $$T$$, $$T", "$$two words$$, $$T$$, emp"},
        {"$${\"a\": 1}$$, $tag$ $$NO $tag$, $$T", "$${\"a\": 1}$$, $tag$ $$NO $tag$, emp"},
        {"'$$' || E'\\'' || $$WHO -- $$NO", "'$$' || E'\\'' || O'Brien -- $$NO"},
        {"$$T /* it's $$NO */ $$ x $$", "emp /* it's $$NO */ $$ x $$"},
        {"/* a /* b */ it's $$NO */ $$WHO", "/* a /* b */ it's $$NO */ O'Brien"},
        {"E'a''\\' $$WHO', $$WHO", "E'a''\\' O''Brien', O'Brien"},
        {"E'${TIDEMARK_TEST_UNSET:-c:\\}', '${TIDEMARK_TEST_UNSET:-c:\\}'", "E'c:\\\\', 'c:\\'"},
        {"a$b$, old_$$T, $$WHO", "a$b$, old_emp, O'Brien"},
        {"'${TIDEMARK_TEST_UNSET:-it's} $$WHO', $$WHO", "'it''s O''Brien', O'Brien"},
    };
    write_text_file("p.par", "$$T=emp\n$$WHO=O'Brien\n$$SET_MAX_DATE=01/01/2000\n");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Buffer yaml = {0};
        buffer_printf(&yaml, CONFIG_PREFIX "  table: t\n  query: |-\n    %s\n", CASES[i][0]);
        Config *config = load_valid_config(buffer_get_cstring(&yaml), &(ConfigOverrides){.parameter_file = "p.par"});
        assert_string_equal(config->dimensions->query.sql, CASES[i][1]);
        assert_string_equal(config->dimensions->query.conninfo, "dbname=dw");
        assert_int_equal(config->dimensions->lookback_us, HOUR);
        config_free(config);
        buffer_free(&yaml);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(innermost_section_has_precedence),
        cmocka_unit_test(set_overrides_parameter_file),
        cmocka_unit_test(diagnostics_include_location),
        cmocka_unit_test(sql_substitution_preserves_strings_and_variables),
    };
    return cmocka_run_group_tests(tests, enter_temporary_directory, leave_temporary_directory);
}
