/* Includes cmocka and its prerequisites, and provides helpers for all unit tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* base/core/error.h defines its own */

#include "base/core/buffer.h"

/* Deterministic, so that a failure is reproducible. */
static inline uint64_t generate_random(uint64_t *seed) {
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return *seed ^ *seed >> 32;
}

/* Prints both strings on failure. */
static inline void assert_contains(const char *text, const char *substring) {
    if (!strstr(text, substring))
        assert_string_equal(text, substring);
}
