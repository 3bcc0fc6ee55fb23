/* Implements value_format: PostgreSQL's text output for each type. */
#include <stdlib.h>

#include "base/time/calendar.h"
#include "base/value/array.h"
#include "base/value/binary.h"
#include "base/value/float_text.h"
#include "base/value/interval.h"
#include "base/value/json_text.h"
#include "base/value/numeric.h"

static void print_integer(Buffer *out, int64_t number) {
    char text[24], *start = text + sizeof text;
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--start = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (number < 0)
        *--start = '-';
    buffer_add(out, start, (size_t)(text + sizeof text - start));
}

static void print_hex(Buffer *out, Value value, bool is_uuid) {
    static const uint8_t HEX_DIGITS[] = "0123456789abcdef";
    for (int32_t i = 0; i < value.size; i++) {
        if (is_uuid && (i == 4 || i == 6 || i == 8 || i == 10))
            buffer_add_byte(out, '-');
        buffer_add_byte(out, HEX_DIGITS[value.data[i] >> 4]);
        buffer_add_byte(out, HEX_DIGITS[value.data[i] & 15]);
    }
}

static void print_bits(Buffer *out, Value value) {
    for (int32_t i = 0, count = load_int32(value.data); i < count; i++)
        buffer_add_byte(out, value.data[4 + i / 8] & 0x80 >> i % 8 ? '1' : '0');
}

static void print_date_or_timestamp(Buffer *out, TypeKind kind, Value value) {
    ShortString printed;
    if (value_get_infinity_sign(value))
        buffer_add_text(out, value_get_infinity_sign(value) > 0 ? "infinity" : "-infinity");
    else if (kind == TYPE_DATE)
        buffer_add(out, printed.text, calendar_print_date(printed.text, load_int32(value.data) + POSTGRES_EPOCH_DAY));
    else
        buffer_add(out, printed.text,
                   calendar_print_timestamp(printed.text, value_get_timestamp(kind, value).local_time,
                                            kind == TYPE_TIMESTAMPTZ ? "+00" : ""));
}

static void print_time(Buffer *out, TypeKind kind, Value value) {
    ShortString printed;
    int64_t microseconds = load_int64(value.data);
    if (microseconds < 0)
        buffer_add_byte(out, '-');
    buffer_add(out, printed.text, calendar_print_clock(printed.text, (uint64_t)llabs(microseconds)));
    if (kind == TYPE_TIME)
        return;
    int64_t seconds_west = load_int32(value.data + 8);
    size_t length = calendar_print_clock(printed.text, (uint64_t)(llabs(seconds_west) * SECOND));
    buffer_add_byte(out, seconds_west > 0 ? '-' : '+');
    buffer_add(out, printed.text, length - (seconds_west % 3600 == 0 ? 6 : seconds_west % 60 == 0 ? 3 : 0));
}

void value_format(Buffer *out, Type type, Value value) {
    assert(value.size >= 0);
    if (type.is_array && type.kind != TYPE_OPAQUE) {
        value_array_format(out, type, value);
        return;
    }
    switch (type.kind) {
    case TYPE_BOOL:
        buffer_add_byte(out, value.data[0] ? 't' : 'f');
        break;
    case TYPE_INT2:
    case TYPE_INT4:
    case TYPE_INT8:
        print_integer(out, value_get_integer(value));
        break;
    case TYPE_FLOAT4:
    case TYPE_FLOAT8:
        float_print(out, value_get_float(value), type.kind == TYPE_FLOAT4);
        break;
    case TYPE_NUMERIC:
        numeric_print(out, value);
        break;
    case TYPE_BYTEA:
        buffer_add_text(out, "\\x");
        print_hex(out, value, false);
        break;
    case TYPE_UUID:
        print_hex(out, value, true);
        break;
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        print_date_or_timestamp(out, type.kind, value);
        break;
    case TYPE_TIME:
    case TYPE_TIMETZ:
        print_time(out, type.kind, value);
        break;
    case TYPE_INTERVAL:
        interval_print(out, value);
        break;
    case TYPE_JSONB:
        json_text_print_as_jsonb(out, value_get_json_text(type.kind, value));
        break;
    case TYPE_VARBIT:
        print_bits(out, value);
        break;
    default:
        buffer_add(out, value.data, (size_t)value.size);
    }
}
