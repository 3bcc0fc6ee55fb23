/* Compares rows as text, and prints the scenario if they differ. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "tests/unit/scd/scenario.h"

#undef fail
#include <cmocka.h>

/* `includes_updated_at` selects whether the value of a BEHAVIOR_UPDATED_AT column is printed. */
void describe_values(Buffer *out, const FoldOptions *options, const Value *values, bool includes_updated_at);
void describe_period(Buffer *out, const FoldOptions *options, Instant start, Instant end);
void describe_rows(Buffer *out, const StoredKey *key, bool includes_updated_at);
/* Frees both buffers. */
void assert_same_text(const Scenario *scenario, Buffer *actual, Buffer *expected);
/* Also asserts that no period of `key` is empty or overlaps another. Frees both keys and the scenario. */
void assert_same_rows(Scenario *scenario, StoredKey *key, StoredKey *expected_key);
