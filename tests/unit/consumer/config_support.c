#include "tests/unit/consumer/config_support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int enter_temporary_directory(void **state) {
    char *directory = strdup("/tmp/tidemark-test-XXXXXX");
    *state = directory;
    return directory && mkdtemp(directory) ? chdir(directory) : -1;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

int leave_temporary_directory(void **state) {
    int result = chdir("/") || nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

void write_text_file(const char *path, const char *text) {
    FILE *file = fopen(path, "wbe");
    assert_non_null(file);
    fputs(text, file); // NOLINT(clang-analyzer-unix.Stream): a failed assertion does not return
    assert_int_equal(fclose(file), 0);
}

/* Appends the diagnostics to `output`. */
static Config *load_config_text(const char *yaml, const ConfigOverrides *overrides, Buffer *output) {
    write_text_file("c.yaml", yaml);
    Arena arena = {0};
    Diagnostics diagnostics = {.arena = &arena};
    Config *config = config_load("c.yaml", overrides, &diagnostics);
    diagnostics_print(&diagnostics, output);
    arena_free(&arena);
    return config;
}

Config *load_valid_config(const char *yaml, const ConfigOverrides *overrides) {
    Buffer output = {0};
    Config *config = load_config_text(yaml, overrides, &output);
    assert_string_equal(buffer_get_cstring(&output), "");
    buffer_free(&output);
    return config;
}

Buffer load_invalid_config(const char *yaml, const ConfigOverrides *overrides) {
    Buffer output = {0};
    if (load_config_text(yaml, overrides, &output))
        assert_string_equal(yaml, "an invalid config");
    return output;
}

void assert_diagnostic(const char *yaml, const ConfigOverrides *overrides, const char *expected) {
    Buffer output = load_invalid_config(yaml, overrides);
    assert_contains(buffer_get_cstring(&output), expected);
    buffer_free(&output);
}
