/* Implements value_canonicalize and value_equal, which compare values semantically and not by their bytes. */
#include <math.h>

#include "base/value/array.h"
#include "base/value/binary.h"
#include "base/value/json_text.h"
#include "base/value/numeric.h"

static double get_canonical_float(Value value) {
    double number = value_get_float(value);
    return isnan(number) ? NAN : number == 0 ? 0 : number;
}

void value_canonicalize(Buffer *out, Type type, Value value) {
    assert(value.size >= 0);
    if (type.is_array && type.kind != TYPE_OPAQUE) {
        value_array_canonicalize(out, type, value);
        return;
    }
    switch (type.kind) {
    case TYPE_INT2:
    case TYPE_INT4:
        buffer_add_int64(out, value_get_integer(value));
        break;
    case TYPE_FLOAT4:
    case TYPE_FLOAT8:
        store_float(buffer_extend(out, (size_t)value.size), get_canonical_float(value), (size_t)value.size);
        break;
    case TYPE_NUMERIC:
        numeric_canonicalize(out, value);
        break;
    case TYPE_CHAR:
        buffer_add(out, value.data, (size_t)value_trim_padding(value).size);
        break;
    case TYPE_JSON:
    case TYPE_JSONB:
        json_text_canonicalize(out, value_get_json_text(type.kind, value));
        break;
    default:
        buffer_add(out, value.data, (size_t)value.size);
    }
}

static inline bool has_equal_bytes(Value first, Value second) {
    return first.size == second.size && (first.size <= 0 || memcmp(first.data, second.data, (size_t)first.size) == 0);
}

static bool has_equal_canonical_form(Type type, Value first, Value second) {
    Buffer forms = {};
    value_canonicalize(&forms, type, first);
    size_t first_size = forms.size;
    value_canonicalize(&forms, type, second);
    bool is_equal =
        forms.size == first_size * 2 && (!first_size || memcmp(forms.data, forms.data + first_size, first_size) == 0);
    buffer_free(&forms);
    return is_equal;
}

bool value_equal(Type type, Value first, Value second) {
    if (first.size < 0 || second.size < 0)
        return first.size == second.size && first.size != SIZE_INVALID;
    if (has_equal_bytes(first, second))
        return true;
    if (type.is_array || type_kind_is_json(type.kind))
        return has_equal_canonical_form(type, first, second);
    switch (type.kind) {
    case TYPE_INT2:
    case TYPE_INT4:
    case TYPE_INT8:
        return value_get_integer(first) == value_get_integer(second);
    case TYPE_FLOAT4:
    case TYPE_FLOAT8:
        return value_get_float(first) == value_get_float(second) ||
               (isnan(value_get_float(first)) && isnan(value_get_float(second)));
    case TYPE_NUMERIC:
        return numeric_equal(first, second);
    case TYPE_CHAR:
        return has_equal_bytes(value_trim_padding(first), value_trim_padding(second));
    default:
        return false;
    }
}
