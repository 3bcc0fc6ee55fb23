/* Derives a layout's columns, fold options and statements. Pure: it reads no database. Used only while a layout is
 * being created. */
#pragma once

#include "scd/table/layout.h"

/* Needs `spec`, `state`, `mapping`, `row_schemas` and `catalog`, and allocates in `arena`, which must live as long as
 * the layout. Fails if the table lacks a mapped or history column, or has one of an unsuitable type. */
[[nodiscard]] bool layout_build(Arena *arena, Layout *layout, Error *error);
