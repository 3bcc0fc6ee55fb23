/* The PostgreSQL types that tidemark can represent in binary format. */
#pragma once

#include <stdint.h>

/* The numbers are stored in the side tables: append new kinds, and never reorder. */
typedef enum {
    TYPE_BOOL,
    TYPE_INT2,
    TYPE_INT4,
    TYPE_INT8,
    TYPE_FLOAT4,
    TYPE_FLOAT8,
    TYPE_NUMERIC,
    TYPE_TEXT, /* valid UTF-8 without NUL; also varchar, enum and citext columns */
    TYPE_CHAR, /* char(n): trailing spaces are insignificant */
    TYPE_BYTEA,
    TYPE_DATE,
    TYPE_TIME, /* a source's value may be negative or exceed 24 hours; value_convert checks the range */
    TYPE_TIMETZ,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_INTERVAL,
    TYPE_UUID,
    TYPE_JSON,
    TYPE_JSONB,
    TYPE_VARBIT,
    TYPE_XML,
    TYPE_OPAQUE, /* any other column type; conversion to it produces text for PostgreSQL to parse */
} TypeKind;

constexpr unsigned TYPE_KIND_COUNT = TYPE_OPAQUE + 1;

static_assert(TYPE_NUMERIC == 6 && TYPE_TIMESTAMPTZ == 14 && TYPE_OPAQUE == 21, "these numbers are stored");

typedef struct {
    TypeKind kind;
    bool is_array; /* an array of `kind`, in the format of array_send, with type_get_oid(kind) as its element type */
    /* A column's atttypmod, such as the length of a varchar + 4. For times and timestamps it is the precision + 1, so
     * that 0 or less always means no limit. */
    int32_t modifier;
} Type;

/* Returns the SQL name without the modifier, such as "bigint" or "text[]". */
const char *type_get_name(Type type);
/* Returns the OID of the scalar type, not of its array. */
uint32_t type_get_oid(TypeKind kind);
/* Maps a built-in type or its array, including varchar and bit. Any other type is TYPE_OPAQUE, and so are varchar[] and
 * bit[], whose element OIDs differ from type_get_oid's. */
Type type_from_postgres(uint32_t oid, int32_t atttypmod);
/* Finds the narrowest type that holds every value of both types without loss. Returns false if there is none. */
[[nodiscard]] bool type_find_common_supertype(Type first, Type second, Type *supertype);

static inline bool type_kind_is_integer(TypeKind kind) {
    return kind == TYPE_INT2 || kind == TYPE_INT4 || kind == TYPE_INT8;
}

static inline bool type_kind_is_float(TypeKind kind) {
    return kind == TYPE_FLOAT4 || kind == TYPE_FLOAT8;
}

static inline bool type_kind_is_number(TypeKind kind) {
    return type_kind_is_integer(kind) || type_kind_is_float(kind) || kind == TYPE_NUMERIC;
}

static inline bool type_kind_is_text(TypeKind kind) {
    return kind == TYPE_TEXT || kind == TYPE_CHAR;
}

static inline bool type_kind_is_json(TypeKind kind) {
    return kind == TYPE_JSON || kind == TYPE_JSONB;
}

static inline bool type_is_integer(Type type) {
    return !type.is_array && type_kind_is_integer(type.kind);
}

static inline bool type_is_date_or_timestamp(Type type) {
    return !type.is_array && (type.kind == TYPE_DATE || type.kind == TYPE_TIMESTAMP || type.kind == TYPE_TIMESTAMPTZ);
}

/* Whether the types have the same binary format, regardless of their modifiers. */
static inline bool type_has_same_format(Type first, Type second) {
    return first.kind == second.kind && first.is_array == second.is_array;
}

/* Whether a value that already has the type's binary format still needs a range check. */
static inline bool type_has_limits(Type type) {
    return (type.modifier > 0 && type.kind != TYPE_OPAQUE) || type.kind == TYPE_TIME;
}

static inline Type type_get_element(Type array) {
    return (Type){array.kind, false, array.modifier};
}
