/* Parses an Avro schema into a graph of nodes, each annotated with the PostgreSQL type that it is decoded as. The graph
 * is immutable after parsing, and has cycles if the schema is recursive. */
#pragma once

#include "base/value/value.h"
#include "codecs/json/accessors.h"

/* Marks a field as encrypted. schema_rules.c adds it to the JSON, and it is stored with the schema. */
#define ENCRYPTED_ATTRIBUTE "tidemark:encrypted"

typedef enum {
    AVRO_KIND_NULL,
    AVRO_KIND_BOOLEAN,
    AVRO_KIND_INT,
    AVRO_KIND_LONG,
    AVRO_KIND_FLOAT,
    AVRO_KIND_DOUBLE,
    AVRO_KIND_BYTES,
    AVRO_KIND_STRING,
    AVRO_KIND_RECORD,
    AVRO_KIND_ENUM,
    AVRO_KIND_FIXED,
    AVRO_KIND_ARRAY,
    AVRO_KIND_MAP,
    AVRO_KIND_UNION,
} AvroKind;

/* How a node's bytes are decoded into a Value. type_mapping.c assigns it. */
typedef enum {
    DECODE_NULL,
    DECODE_BOOL,
    DECODE_INT2,
    DECODE_INT4,
    DECODE_INT8,
    DECODE_FLOAT4,
    DECODE_FLOAT8,
    DECODE_TEXT,
    DECODE_BYTES,
    DECODE_ENUM,
    DECODE_DECIMAL,
    DECODE_BIG_DECIMAL,
    DECODE_VARIABLE_DECIMAL,
    DECODE_BITS,
    DECODE_DATE,
    DECODE_TIME,
    DECODE_TIMESTAMP,
    DECODE_ELAPSED,    /* a number of ticks, as an interval */
    DECODE_DURATION,   /* Avro's months, days and milliseconds */
    DECODE_ISO_TEXT,   /* a date, time or interval in Java's ISO 8601 format */
    DECODE_STRUCTURED, /* a record of date and time parts */
    DECODE_PARSED,     /* a string that is parsed as `type` */
    DECODE_ARRAY,
    DECODE_JSON,
    DECODE_OPTIONAL, /* a union with at most one branch that is not null */
} DecodeKind;

/* Its value is the lower-case name of a JsonForm. Only schemas that are derived from JSON have it. */
#define JSON_FORM_ATTRIBUTE "tidemark:json"

/* Which JSON values codecs/json/transcode.c accepts for a node. */
typedef enum {
    JSON_FORM_TYPED,     /* those of its Connect type */
    JSON_FORM_UNKNOWN,   /* only null, because no other value was seen */
    JSON_FORM_NUMBER,    /* any number, as numeric */
    JSON_FORM_TEXT,      /* any value, as text */
    JSON_FORM_ANY,       /* any value, as jsonb */
    JSON_FORM_CONTAINER, /* an object or an array, as jsonb */
    JSON_FORM_SPARSE,    /* an object that may omit fields */
    JSON_FORM_OPEN,      /* an object that may also have other members, which are ignored */
    JSON_FORM_PAIR,      /* the array [key, value] */
} JsonForm;

typedef struct AvroNode AvroNode;

/* A record's field, a union's branch or an enum's symbol. */
typedef struct {
    const char *name;
    size_t name_size; /* of a field */
    const AvroNode *node;
    const char **aliases;
    size_t alias_count;
    Bytes default_datum; /* a field's default in Avro's binary encoding; `data` is nullptr if there is none */
    bool is_encrypted;
} AvroMember;

struct AvroNode {
    AvroKind kind;
    DecodeKind decode_kind;
    JsonForm json_form;
    Type type;
    const char *name; /* the full name of a record, enum or fixed */
    AvroMember *members;
    size_t count;                /* of `members` */
    const AvroNode *item;        /* of an array or map; of an optional, the branch that is not null */
    size_t size;                 /* of a fixed */
    int32_t scale;               /* of a decimal */
    int32_t bit_count;           /* of a bit string; 0 if unknown */
    int64_t ticks_per_second;    /* of a time, timestamp or elapsed time */
    bool has_infinity_sentinels; /* Debezium's sentinel values for infinity can occur */
    const int8_t *slots;         /* of DECODE_STRUCTURED, for avro_read_projection */
    bool has_encrypted_field;    /* at any depth */
};

/* These return nullptr on failure, with an ERROR_RECORD. The caller releases the JSON; the nodes are in `arena`. */
[[nodiscard]] json_t *avro_schema_parse_json(Bytes text, Error *error);
[[nodiscard]] const AvroNode *avro_schema_compile(Arena *arena, const json_t *json, Error *error);
[[nodiscard]] const AvroNode *avro_schema_parse(Arena *arena, Bytes text, Error *error);
/* Returns the CRC-64-AVRO of the parsing canonical form, which ignores logical types. */
uint64_t avro_schema_compute_fingerprint(const AvroNode *root);

const char *avro_kind_get_name(AvroKind kind);
/* Returns the index of the field `name`, or -1 if there is none or `record` is not a record. */
int avro_find_field(const AvroNode *record, const char *name);
/* Removes redundant wrappers, as in {"type": {"type": "int"}}. */
const json_t *avro_unwrap_type_json(const json_t *json);

/* Name resolution, as the Avro specification defines it. `namespace` is the enclosing namespace, or "" for none. */
const char *avro_qualify_name(Arena *arena, const char *name, const char *namespace);
/* Returns the full name that `definition` declares, or nullptr if the name is missing or too long. */
const char *avro_get_defined_name(Arena *arena, const json_t *definition, const char *namespace);
const char *avro_get_namespace(Arena *arena, const char *full_name);

static inline bool avro_kind_is_primitive(AvroKind kind) {
    static_assert(AVRO_KIND_STRING == 7, "the eight primitive kinds come first");
    return kind <= AVRO_KIND_STRING;
}

static inline const AvroNode *avro_unwrap_optional(const AvroNode *node) {
    return node->decode_kind == DECODE_OPTIONAL ? node->item : node;
}

/* Whether `node` is a record of independent fields, and not one that encodes a single value such as a decimal. */
static inline bool avro_is_row(const AvroNode *node) {
    return node->kind == AVRO_KIND_RECORD && node->decode_kind == DECODE_JSON;
}
