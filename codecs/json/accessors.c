#include "codecs/json/accessors.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

json_t *json_find_member_ignoring_case(const json_t *object, const char *name) {
    json_t *exact = json_object_get(object, name), *value;
    if (exact)
        return exact;
    const char *key;
    json_object_foreach((json_t *)object, key, value) {
        if (strcasecmp(key, name) == 0)
            return value;
    }
    return nullptr;
}

const char *json_get_cstring(const json_t *json) {
    const char *text = json_string_value(json);
    return text && strlen(text) == json_string_length(json) ? text : nullptr;
}

const char *json_get_member_text(const json_t *object, const char *name) {
    return json_get_cstring(json_object_get(object, name));
}

int32_t json_get_nonnegative_int32(const json_t *json) {
    double number = json_is_number(json) ? json_number_value(json) : -1;
    const char *text = json_string_value(json);
    if (text && *text && !text[strspn(text, "0123456789")])
        number = strtod(text, nullptr);
    return number >= 0 && number <= INT32_MAX && number == (int32_t)number ? (int32_t)number : -1;
}
