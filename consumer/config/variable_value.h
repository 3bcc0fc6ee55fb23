/* The values of variables: instants, or integers under `type: bigint`. INSTANT_NONE means unset for both. */
#pragma once

#include "consumer/config/config.h"

/* Parses a value from the command line or a parameter file: a date as parameter_parse_instant does, or an integer in
 * decimal or, as SQL Server prints a rowversion, in hexadecimal after 0x. Fails with ERROR_CONFIG. */
[[nodiscard]] bool variable_parse(const VariableConfig *variable, const char *text, const Zone *zone, int64_t *value,
                                  Error *error);
ShortString variable_format(const VariableConfig *variable, int64_t value);
/* Converts a field's value: a whole number, its text, or the 8 bytes of a rowversion. Sets `number` to INSTANT_NONE if
 * the value is missing, NULL or empty. Fails with ERROR_RECORD. */
[[nodiscard]] bool variable_convert_integer(Arena *arena, Type type, Value value, int64_t *number, Error *error);
/* Returns the dimension's first integer variable, or nullptr. */
const VariableConfig *config_find_integer_variable(const DimensionConfig *dimension);
