/* Finds missing indexes, and indexes that slow loading down. */
#pragma once

#include "scd/table/layout.h"

/* Fills up to `capacity` warnings, each with the SQL that resolves it as its hint, and returns their number. */
size_t index_advice_build(const Layout *layout, Error *advice, size_t capacity);
