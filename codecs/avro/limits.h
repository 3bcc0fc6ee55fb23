/* Limits on the memory and time that one message, schema or block can use. docs/types.md documents them. */
#pragma once

#include <stddef.h>

constexpr int MAX_MESSAGE_MIB = 64;
constexpr int MAX_DECODED_MIB = 128; /* of one message's arrays, JSON and bit strings */
constexpr int MAX_BLOCK_MIB = 128;   /* of a container block, before and after decompression */
constexpr int MAX_SCHEMA_MIB = 8;    /* including its references */
constexpr int MAX_NAME_BYTES = 1024; /* of a type, including its namespace */
constexpr int MAX_NESTING_DEPTH = 100;
constexpr int MAX_NESTED_VALUES = 4'000'000; /* in one message: array items, map entries and nested fields */
constexpr int MAX_ROOT_UNION_BRANCHES = 256;
constexpr int MAX_JSON_FIELDS = 1600;   /* of a JSON object that is read as a record; PostgreSQL's limit on columns */
constexpr int MAX_REFERENCES = 500;     /* of one registry schema, direct and indirect */
constexpr int MAX_DEFAULT_BYTES = 4096; /* of a field's encoded default; a larger one is ignored */

#define MEBIBYTES(count) ((size_t)(count) << 20)
