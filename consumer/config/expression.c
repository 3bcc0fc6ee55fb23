#include "consumer/config/expression.h"

#include <strings.h>

#include "consumer/config/config.h"
#include "scd/row_schema.h"

bool expression_names_own_field(const Expression *expression) {
    return expression->field &&
           name_list_contains(expression->identifiers, expression->identifier_count, expression->field);
}

const Expression *config_find_expression(const DimensionConfig *dimension, const char *field) {
    for (size_t i = 0; field && i < dimension->expression_count; i++)
        if (dimension->expressions[i].field && strcasecmp(dimension->expressions[i].field, field) == 0)
            return &dimension->expressions[i];
    return nullptr;
}

bool config_has_computed_key(const DimensionConfig *dimension) {
    for (size_t i = 0; i < dimension->spec.key_field_count; i++)
        if (config_find_expression(dimension, dimension->spec.key_fields[i]))
            return true;
    return false;
}
