#include "consumer/cli/commands/produce_json.h"

#include "base/core/text.h"

static void write_object(Buffer *out, const ExactJson *json, const json_t *object) {
    const char *name, *separator = "";
    size_t name_size;
    const json_t *member;
    buffer_add_byte(out, '{');
    json_object_keylen_foreach((json_t *)object, name, name_size, member) {
        buffer_add_text(out, separator);
        text_append_json_string(out, name, name_size);
        buffer_add_byte(out, ':');
        produce_json_write(out, json, member);
        separator = ",";
    }
    buffer_add_byte(out, '}');
}

static void write_array(Buffer *out, const ExactJson *json, const json_t *array) {
    buffer_add_byte(out, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        buffer_add_text(out, i ? "," : "");
        produce_json_write(out, json, json_array_get(array, i));
    }
    buffer_add_byte(out, ']');
}

void produce_json_write(Buffer *out, const ExactJson *json, const json_t *value) {
    Bytes scalar = exact_json_get_scalar(json, value);
    if (json_is_object(value))
        write_object(out, json, value);
    else if (json_is_array(value))
        write_array(out, json, value);
    else if (json_is_null(value))
        buffer_add_text(out, "null");
    else if (json_is_string(value))
        text_append_json_string(out, scalar.data, scalar.size);
    else
        buffer_add(out, scalar.data, scalar.size);
}
