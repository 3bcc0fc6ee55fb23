#include "consumer/config/variable_value.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "consumer/config/parameters.h"
#include "scd/postgres/db.h"

bool variable_parse(const VariableConfig *variable, const char *text, const Zone *zone, int64_t *value, Error *error) {
    if (!variable->is_integer)
        return parameter_parse_instant(text, zone, value, error);
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (end == text || *end || errno || number == INSTANT_NONE) {
        error_set(error, ERROR_CONFIG, "\"%.100s\" is not a bigint", text);
        return fail_with_hint(error, "Write it in decimal, or in hexadecimal after 0x.");
    }
    *value = number;
    return true;
}

ShortString variable_format(const VariableConfig *variable, int64_t value) {
    return variable->is_integer && value != INSTANT_NONE ? db_format_number(value) : instant_format(value);
}

bool variable_convert_integer(Arena *arena, Type type, Value value, int64_t *number, Error *error) {
    *number = INSTANT_NONE;
    if (value.size <= 0 && value.size != SIZE_INVALID)
        return true;
    bool is_rowversion =
        type.kind == TYPE_BYTEA && !type.is_array && value.size == sizeof *number && *value.data < 0x80;
    if (!is_rowversion &&
        !value_convert(arena, type, value, (Type){.kind = TYPE_INT8}, &(ParseOptions){}, &value, error))
        return false;
    *number = value_get_integer(value);
    return true;
}

const VariableConfig *config_find_integer_variable(const DimensionConfig *dimension) {
    for (size_t i = 0; i < dimension->variable_count; i++)
        if (dimension->variables[i].is_integer)
            return &dimension->variables[i];
    return nullptr;
}
