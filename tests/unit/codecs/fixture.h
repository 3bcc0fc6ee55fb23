/* Shared by the decoder's tests: a compact notation for schemas and Avro data, and a decoder with an in-memory schema
 * store. */
#pragma once

#include "codecs/decoder.h"
#include "tests/unit/base/testing.h"

#define RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define OPTIONAL(type) "['null'," type "]"
#define LOGICAL(base, name) "{'type':'" base "','logicalType':'" name "'}"
#define SEMANTIC(base, name) "{'type':'" base "','connect.name':'io.debezium." name "'}"
#define ARRAY(items) "{'type':'array','items':" items "}"
#define MAP(values) "{'type':'map','values':" values "}"
#define WITH_ID_1 "x0000000001 "
#define WITH_ID_2 "x0000000002 "

/* Set `options`, `schemas` and `message`, then decode. The schema store serves `schemas` as the ids 1 and 2. */
typedef struct {
    DecoderOptions options;
    const char *schemas[2];
    Message message;

    Arena arena;
    Registry *registry;
    Decoder *decoder;
    Change change;
    Error error;
} DecoderFixture;

/* Returns a copy with each ' replaced by ". */
const char *replace_single_quotes(Arena *arena, const char *text);
/* Encodes space-separated tokens: a number is a long, 'text' is a string, b0102 is hex bytes with a length prefix, and
 * x0102 is hex bytes without one. */
Bytes encode_notation(Arena *arena, const char *notation);
void fixture_add_header(DecoderFixture *fixture, const char *name, Bytes value);
bool fixture_start(DecoderFixture *fixture);
/* A nullptr `notation` is a null value or key. */
bool fixture_decode_value(DecoderFixture *fixture, const char *notation);
bool fixture_decode_key(DecoderFixture *fixture, const char *notation);
/* Returns the last decoded values, separated by |: each as PostgreSQL prints it, or the name of its SIZE_ constant. */
const char *fixture_format_row(DecoderFixture *fixture);
void fixture_free(DecoderFixture *fixture);

/* Returns the path of the new file, which the caller removes. */
const char *write_temporary_file(Arena *arena, const char *contents);
/* Asserts that the message or the hint contains `substring`. */
void assert_error(const Error *error, ErrorKind kind, const char *substring);
