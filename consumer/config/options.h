/* The table-driven reader of config maps, and the parsers of general-purpose value types.
 *
 * A table of OptionDefinition describes the keys of one map, and the struct that they are stored in. Parsers do not
 * return errors: they add a diagnostic to the Loader, and reading continues. In all headers of this directory, the
 * comment after an OptionParser names the type that its `target` points to. */
#pragma once

#include "consumer/config/document.h"

typedef struct Loader Loader;
typedef struct OptionDefinition OptionDefinition;

/* Parses `node` into `target`, which is option->offset bytes into the struct that the option's table describes. */
typedef void OptionParser(Loader *loader, const OptionDefinition *option, const Node *node, void *target);

/* A table ends with a nullptr name. Its keys are read in table order, regardless of their order in the file. */
struct OptionDefinition {
    const char *name;
    OptionParser *read;
    size_t offset;
    const char *const *choices;   /* the valid values, in enum order; ends with nullptr */
    int64_t min, max;             /* inclusive */
    const OptionDefinition *keys; /* the table of the nested map, if the value is a map */
    bool has_shorthand;           /* a scalar is accepted as the value of keys[0] */
    bool is_required;
    bool is_nullable; /* a YAML null is passed to `read`; otherwise it is an error */
};

typedef struct {
    const char **items;
    size_t count;
} StringList;

/* Reads `map` into the struct at `base`, and reports unknown and missing keys. `owner` names the map in diagnostics. */
void read_options(Loader *loader, const char *owner, const OptionDefinition *keys, const Node *map, void *base);

/* These add a diagnostic about `name` and return false or nullptr if `node` is invalid. The strings are returned after
 * substitution. read_secret_string omits parameter names from diagnostics, as they may be part of a password. */
[[nodiscard]] bool expect_kind(Loader *loader, const char *name, const Node *node, NodeKind kind);
[[nodiscard]] const char *read_scalar_string(Loader *loader, const char *name, const Node *node);
[[nodiscard]] const char *read_nonempty_string(Loader *loader, const char *name, const Node *node);
[[nodiscard]] const char *read_secret_string(Loader *loader, const char *name, const Node *node);

/* Returns `node` if it is a list, and otherwise a list that contains only `node`. */
const Node *node_to_list(Loader *loader, const Node *node);
/* Reads a scalar or a nonempty list of scalars. Reports and omits invalid items. */
StringList read_string_list(Loader *loader, const char *name, const Node *node);
/* Returns 1 for true, 0 for false, and -1 if `text` is not a boolean. */
[[nodiscard]] int parse_boolean(const char *text);
/* Returns the index of the node's text in option->choices, or adds a diagnostic and returns -1. */
[[nodiscard]] int parse_choice(Loader *loader, const OptionDefinition *option, const Node *node);

OptionParser read_section;       /* the struct that option->keys describes */
OptionParser read_text;          /* const char * */
OptionParser read_optional_text; /* const char *; nullptr if the value is empty */
OptionParser read_secret;        /* like read_optional_text, and masks the value in logs */
OptionParser read_path;          /* const char *; a relative path is resolved against the config's directory */
OptionParser read_bool;          /* bool */
OptionParser read_switch;        /* bool; true for the second of two choices */
OptionParser read_choice;        /* an enum */
OptionParser read_int32;         /* int32_t */
OptionParser read_int64;         /* int64_t */
OptionParser read_size;          /* int64_t, in bytes */
OptionParser read_duration;      /* int64_t, in microseconds */
