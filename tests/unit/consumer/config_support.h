/* Test helpers that write files to a temporary directory and load configs from strings. */
#pragma once

#include "consumer/config/config.h"
#include "tests/unit/base/testing.h"

/* cmocka group fixtures that create a temporary working directory, and remove it. */
int enter_temporary_directory(void **state);
int leave_temporary_directory(void **state);

void write_text_file(const char *path, const char *text);
/* Fails the test and prints the diagnostics if `yaml` is invalid. The caller frees the config. */
Config *load_valid_config(const char *yaml, const ConfigOverrides *overrides);
/* Returns the printed diagnostics, which the caller frees. Fails the test if `yaml` is valid. */
Buffer load_invalid_config(const char *yaml, const ConfigOverrides *overrides);
/* Asserts that `yaml` is invalid and that its printed diagnostics contain `expected`. */
void assert_diagnostic(const char *yaml, const ConfigOverrides *overrides, const char *expected);
