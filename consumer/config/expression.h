/* A SQL expression of a dimension's config: its `where`, or the `expression` of a column. */
#pragma once

#include <stddef.h>

/* The table alias with which a subquery can qualify the source's fields. */
#define EXPRESSION_SOURCE_ALIAS "source"

typedef struct {
    const char *field;   /* that it computes; nullptr for `where` */
    const char *setting; /* its name in messages, such as columns.total.expression */
    const char *sql;     /* with parameters substituted, and enclosed in parentheses that it cannot close */
    /* The distinct identifiers that could refer to a source field, unquoted and folded as PostgreSQL does. */
    const char **identifiers;
    size_t identifier_count;
} Expression;

/* Whether the expression may read the field that it replaces. */
bool expression_names_own_field(const Expression *expression);
