#include "base/value/type.h"

#include "base/value/numeric.h"

constexpr uint32_t VARCHAR_OID = 1043;
constexpr uint32_t BIT_OID = 1560;
constexpr int32_t MAX_NUMERIC_PRECISION = 1000;

#define KIND(name, oid, array_oid) {name, name "[]", oid, array_oid}

static const struct {
    const char *name, *array_name;
    uint32_t oid, array_oid;
} KINDS[] = {
    [TYPE_BOOL] = KIND("boolean", 16, 1000),
    [TYPE_INT2] = KIND("smallint", 21, 1005),
    [TYPE_INT4] = KIND("integer", 23, 1007),
    [TYPE_INT8] = KIND("bigint", 20, 1016),
    [TYPE_FLOAT4] = KIND("real", 700, 1021),
    [TYPE_FLOAT8] = KIND("double precision", 701, 1022),
    [TYPE_NUMERIC] = KIND("numeric", 1700, 1231),
    [TYPE_TEXT] = KIND("text", 25, 1009),
    [TYPE_CHAR] = KIND("bpchar", 1042, 1014), /* a bare "character" would be character(1) */
    [TYPE_BYTEA] = KIND("bytea", 17, 1001),
    [TYPE_DATE] = KIND("date", 1082, 1182),
    [TYPE_TIME] = KIND("time", 1083, 1183),
    [TYPE_TIMETZ] = KIND("timetz", 1266, 1270),
    [TYPE_TIMESTAMP] = KIND("timestamp", 1114, 1115),
    [TYPE_TIMESTAMPTZ] = KIND("timestamptz", 1184, 1185),
    [TYPE_INTERVAL] = KIND("interval", 1186, 1187),
    [TYPE_UUID] = KIND("uuid", 2950, 2951),
    [TYPE_JSON] = KIND("json", 114, 199),
    [TYPE_JSONB] = KIND("jsonb", 3802, 3807),
    [TYPE_VARBIT] = KIND("varbit", 1562, 1563),
    [TYPE_XML] = KIND("xml", 142, 143),
    [TYPE_OPAQUE] = KIND("text", 25, 1009),
};

static_assert(COUNT_OF(KINDS) == TYPE_KIND_COUNT);

const char *type_get_name(Type type) {
    return type.is_array ? KINDS[type.kind].array_name : KINDS[type.kind].name;
}

uint32_t type_get_oid(TypeKind kind) {
    return KINDS[kind].oid;
}

static bool has_precision_modifier(TypeKind kind) {
    return kind == TYPE_TIME || kind == TYPE_TIMETZ || kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMPTZ;
}

Type type_from_postgres(uint32_t oid, int32_t atttypmod) {
    int32_t modifier = atttypmod < 0 ? 0 : atttypmod;
    if (oid == VARCHAR_OID || oid == BIT_OID)
        return (Type){oid == BIT_OID ? TYPE_VARBIT : TYPE_TEXT, false, modifier};
    /* TYPE_OPAQUE has the OIDs of TYPE_TEXT, which is found first. */
    for (TypeKind kind = 0; kind < TYPE_KIND_COUNT; kind++) {
        if (oid != KINDS[kind].oid && oid != KINDS[kind].array_oid)
            continue;
        if (has_precision_modifier(kind) && atttypmod >= 0)
            modifier++;
        return (Type){kind, oid == KINDS[kind].array_oid, modifier};
    }
    return (Type){.kind = TYPE_OPAQUE};
}

static int32_t get_maximum(int32_t first, int32_t second) {
    return first > second ? first : second;
}

static bool is_exact_number(TypeKind kind) {
    return type_kind_is_integer(kind) || kind == TYPE_NUMERIC;
}

static NumericLimits get_numeric_limits(Type type) {
    if (type.kind == TYPE_NUMERIC)
        return numeric_limits_from_typmod(type.modifier);
    return (NumericLimits){type.kind == TYPE_INT2 ? 5 : type.kind == TYPE_INT4 ? 10 : 19, 0};
}

static int32_t get_common_numeric_modifier(Type first, Type second) {
    if ((first.kind == TYPE_NUMERIC && first.modifier <= 0) || second.modifier <= 0)
        return 0;
    NumericLimits first_limits = get_numeric_limits(first), second_limits = get_numeric_limits(second);
    int32_t scale = get_maximum(first_limits.scale, second_limits.scale);
    int32_t precision =
        get_maximum(first_limits.precision - first_limits.scale, second_limits.precision - second_limits.scale) + scale;
    return precision > MAX_NUMERIC_PRECISION ? 0 : (precision << 16 | (scale & 0x7FF)) + 4;
}

static int32_t get_common_modifier(Type first, Type second) {
    if (first.modifier <= 0 || second.modifier <= 0 ||
        (first.kind == TYPE_INTERVAL && first.modifier != second.modifier))
        return 0;
    return get_maximum(first.modifier, second.modifier);
}

bool type_find_common_supertype(Type first, Type second, Type *supertype) {
    /* Sort the pair, so that each rule below is written once. */
    static_assert(TYPE_INT2 < TYPE_INT4 && TYPE_INT4 < TYPE_INT8 && TYPE_INT8 < TYPE_FLOAT4 &&
                  TYPE_FLOAT4 < TYPE_FLOAT8 && TYPE_FLOAT8 < TYPE_NUMERIC && TYPE_TEXT < TYPE_CHAR &&
                  TYPE_JSON < TYPE_JSONB && TYPE_DATE < TYPE_TIMESTAMP);
    if (first.kind > second.kind)
        return type_find_common_supertype(second, first, supertype);
    if (first.is_array != second.is_array)
        return false;
    TypeKind low = first.kind, high = second.kind;
    bool are_numbers = type_kind_is_number(low) && type_kind_is_number(high);
    Type result = second;
    if (high == TYPE_NUMERIC && is_exact_number(low))
        result.modifier = get_common_numeric_modifier(first, second);
    else if (low == high)
        result.modifier = get_common_modifier(first, second);
    else if (low == TYPE_TEXT && high == TYPE_CHAR)
        result = (Type){TYPE_TEXT, first.is_array, get_common_modifier(first, second)};
    else if (low == TYPE_JSON && high == TYPE_JSONB)
        result = first;
    else if (low == TYPE_INT4 && high == TYPE_FLOAT4)
        result.kind = TYPE_FLOAT8;
    else if (are_numbers && (low == TYPE_INT8 || high == TYPE_NUMERIC))
        result = (Type){TYPE_NUMERIC, first.is_array, 0};
    else if (!are_numbers && !(low == TYPE_DATE && high == TYPE_TIMESTAMP))
        return false;
    *supertype = result;
    return true;
}
