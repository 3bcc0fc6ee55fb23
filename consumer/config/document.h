/* A YAML document as a tree of untyped nodes with line numbers. Aliases and merge keys are resolved. Map keys are
 * case-insensitive. */
#pragma once

#include "consumer/config/diagnostics.h"

typedef enum { NODE_SCALAR, NODE_LIST, NODE_MAP } NodeKind;

typedef struct Node Node;

/* An entry of a map or a list. In a list, `key` is nullptr. */
typedef struct {
    const Node *key, *value;
} Entry;

struct Node {
    NodeKind kind;
    size_t line;
    const char *text; /* before substitution; "" for lists and maps */
    bool is_null;     /* an unquoted scalar that is empty, ~ or null */
    bool is_block;    /* a | or > block scalar; newlines in `text` are counted as lines of the file */
    Entry *entries;
    size_t count;
    size_t expanded_bytes; /* the approximate size with all aliases expanded */
};

/* Returns nullptr unless `text` is exactly one YAML document within the size limits. Some errors, such as a duplicate
 * key, add a diagnostic and still return a tree. Allocates from diagnostics->arena. */
[[nodiscard]] const Node *document_parse(Diagnostics *diagnostics, Bytes text);
/* These two return nullptr if `map` is nullptr, is not a map or does not contain `key`. */
const Entry *node_find_entry(const Node *map, const char *key);
const Node *node_get(const Node *map, const char *key);
/* Returns the line of `key`, or the line of `map` if it does not contain `key`. */
size_t node_get_line(const Node *map, const char *key);
/* Ignores layout, comments, and the order of a map's keys. */
uint64_t node_compute_digest(const Node *node);
/* Returns the length of the prefix of `key` that is safe to print. In "password:secret", the missing space makes the
 * value part of the key. */
int node_get_key_length(const Node *key);
