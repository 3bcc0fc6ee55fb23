/* The interface between sources and the pipeline: a Change is a row of named, typed values and the operation on it. */
#pragma once

#include "base/value/log_position.h"
#include "base/value/value.h"

typedef struct {
    const char *name;
    Type type;
    const char *const *aliases; /* previous names of the field */
    size_t alias_count;
    Value default_value;        /* `data` is nullptr if the field has no default */
    bool is_encrypted;          /* by a schema registry rule */
    bool is_connector_metadata; /* added by ExtractNewRecordState */
    /* A JSON field that has had no value but null, or a result of such a field. `type` says nothing about the source.
     */
    bool has_provisional_type;
    bool is_always_null; /* in this schema; it gets no column until its type is known */
} Field;

/* The fields of one writer schema, file header or query result. Its address identifies it for the lifetime of its
 * source. */
typedef struct {
    const Field *fields;
    size_t field_count;
    bool is_untyped;         /* every field is text because the source has no types */
    bool is_sparse;          /* any record may omit any field, as in JSON; its value is then SIZE_MISSING */
    const char *record_name; /* the full name of an Avro record; otherwise nullptr */
} RowSchema;

/* Compares the record names, and the names and types of the fields. */
bool row_schema_equal(const RowSchema *first, const RowSchema *second);
/* Returns a deep copy. */
const RowSchema *row_schema_copy(Arena *arena, const RowSchema *row_schema);

/* The position of a CHANGE_READ in its connector's snapshot of one table. */
typedef enum {
    SNAPSHOT_MARKER_NONE, /* an incremental snapshot, or a connector that sends no marker */
    SNAPSHOT_MARKER_FIRST,
    SNAPSHOT_MARKER_MIDDLE,
    SNAPSHOT_MARKER_LAST,
} SnapshotMarker;

typedef enum {
    CHANGE_UPSERT,
    CHANGE_READ,      /* a row of a connector's snapshot */
    CHANGE_DELETE,    /* only the key fields are reliable; `row_schema` is nullptr if the message has no row */
    CHANGE_TOMBSTONE, /* a message without a value; `row_schema` is nullptr */
    CHANGE_TRUNCATE,  /* `row_schema` is nullptr */
    CHANGE_CONTROL,   /* a heartbeat or a logical message */
} ChangeKind;

typedef struct {
    ChangeKind kind;
    const RowSchema *row_schema;
    Value *values;       /* one for each field */
    Instant source_time; /* the timestamp from the source database, or INSTANT_NONE */
    LogPosition position;
    uint64_t transaction; /* identifies the source transaction; 0 if unknown */
    bool key_changed;     /* the delete or the insert that represents an update of the primary key */
    bool is_insert;       /* the connector reports an insert, not an update */
    SnapshotMarker snapshot_marker;
    /* An update's `before` image, in `row_schema`; nullptr if it is absent or was not requested. */
    const Value *previous_values;
    Bytes source_table[3]; /* database, schema and table; borrowed from the message, and empty if not sent */
    int64_t schema_id;     /* the registry's schema id, which increases over time; 0 if there is none */

    /* Set if expressions have transformed the change. */
    const RowSchema *source_schema; /* of the record as it was read */
    const Value *source_values;
    bool is_excluded;         /* it does not match `where` */
    const char *where_error;  /* why `where` could not be evaluated */
    const char *values_error; /* why a field that `row_schema` lacks could not be computed */
} Change;

/* A Kafka message header. */
typedef struct {
    const char *name;
    Bytes value;
} Header;

/* An undecoded Kafka message or file row. All pointers are borrowed. */
typedef struct {
    Bytes key, value;
    const Header *headers;
    size_t header_count;
    int32_t partition;
    /* Identifies the record within its stream and partition. Code that handles every source uses `offset`. */
    union {
        int64_t offset;        /* of a Kafka message */
        int64_t line_number;   /* of a file's row; the record number in an Avro container */
        int64_t row_digest;    /* of a query's row, which has no position */
        Instant snapshot_time; /* of a delete that is inferred from a snapshot */
    };
    Instant timestamp; /* INSTANT_NONE if it has no timestamp */
} Message;
