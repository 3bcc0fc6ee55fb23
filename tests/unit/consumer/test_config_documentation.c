/* Checks that docs/config.md mentions every key and choice in the tables of keys.c. */
#include <stdio.h>
#include <stdlib.h>

#include "consumer/config/config.h"
#include "consumer/config/keys.h"
#include "tests/unit/base/testing.h"

static void assert_documented(Arena *arena, const char *documentation, const char *name) {
    if (!strstr(documentation, arena_printf(arena, "`%s`", name)))
        assert_string_equal(name, "a name that docs/config.md mentions");
}

static void assert_keys_documented(Arena *arena, const char *documentation, const OptionDefinition *keys) {
    for (const OptionDefinition *key = keys; key && key->name; key++) {
        assert_documented(arena, documentation, key->name);
        for (const char *const *choice = key->choices; choice && *choice; choice++)
            assert_documented(arena, documentation, *choice);
        assert_keys_documented(arena, documentation, key->keys);
    }
}

static void documents_every_key_and_choice(void **) {
    Arena arena = {0};
    int root = (int)(strlen(__FILE__) - strlen("tests/unit/consumer/test_config_documentation.c"));
    FILE *file = fopen(arena_printf(&arena, "%.*sdocs/config.md", root, __FILE__), "rbe");
    assert_non_null(file);
    char *documentation = nullptr;
    // NOLINTNEXTLINE(clang-analyzer-unix.Stream): a failed assertion does not return
    assert_true(getdelim(&documentation, &(size_t){0}, '\0', file) > 0);
    fclose(file);
    assert_keys_documented(&arena, documentation, CONFIG_KEYS);
    free(documentation);
    arena_free(&arena);
}

static void history_keys_match_role_order(void **) {
    const OptionDefinition *first = HISTORY_KEYS;
    while (strcmp(first->name, ROLE_NAMES[0]) != 0)
        first++;
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        assert_string_equal(first[role].name, ROLE_NAMES[role]);
        assert_int_equal(first[role].offset, first->offset + role * sizeof(const char *));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(documents_every_key_and_choice),
                                       cmocka_unit_test(history_keys_match_role_order)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
