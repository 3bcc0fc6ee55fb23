/* Typed access to jansson values. Every function accepts nullptr, and a value of the wrong JSON type. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Returns the contents of a string that contains no NUL; otherwise nullptr. */
const char *json_get_cstring(const json_t *json);
/* As json_get_cstring, for the member `name` of `object`. */
const char *json_get_member_text(const json_t *object, const char *name);
/* Returns the member `name`; if there is none, the first that differs only in case; otherwise nullptr. */
json_t *json_find_member_ignoring_case(const json_t *object, const char *name);
/* Returns the value of a number, or of a string of digits, if it is an integer from 0 to INT32_MAX; otherwise -1. */
int32_t json_get_nonnegative_int32(const json_t *json);
