#include "consumer/config/metadata_columns.h"

#include <strings.h>

#include "scd/row_schema.h"

/* In the order of MetadataKind. A name that ends in a dot is a prefix. */
static const char *const KIND_NAMES[] = {"topic", "partition", "offset",    "timestamp", "header.",
                                         "key.",  "source.",   "file_name", "run_id"};

static bool parse_kind(const char *text, MetadataColumn *column) {
    for (MetadataKind kind = 0; kind < COUNT_OF(KIND_NAMES); kind++) {
        size_t length = strlen(KIND_NAMES[kind]);
        bool is_prefix = KIND_NAMES[kind][length - 1] == '.';
        if (strncasecmp(text, KIND_NAMES[kind], length) == 0 && is_prefix == (text[length] != '\0')) {
            column->kind = kind;
            column->name = text + length;
            return true;
        }
    }
    return false;
}

/* Returns nullptr if the dimension's source has such metadata. */
static const char *find_requirement(const DimensionConfig *dimension, MetadataKind kind) {
    if (kind == METADATA_FILE_NAME)
        return dimension->source == SOURCE_FILE ? nullptr : "a file";
    if (kind != METADATA_RUN_ID && dimension->source != SOURCE_TOPIC)
        return "a topic";
    return kind == METADATA_SOURCE && dimension->decoding.format != FORMAT_DEBEZIUM ? "format: debezium" : nullptr;
}

void read_column_metadata(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    ColumnBuilder *builder = target;
    DimensionConfig *dimension = builder->dimension;
    const TableSpec *spec = &dimension->spec;
    const char *text = read_nonempty_string(loader, option->name, node);
    MetadataColumn column = {.field = builder->spec.field};
    column.is_in_key = name_list_contains(spec->key_fields, spec->key_field_count, column.field);
    if (!text)
        return;
    if (!parse_kind(text, &column)) {
        add_diagnostic(&loader->diagnostics, node->line, "unknown metadata \"%s\"", text);
        diagnostic_set_hint(&loader->diagnostics, "Use topic, partition, offset, timestamp, header.NAME, key.FIELD, "
                                                  "source.FIELD, file_name or run_id.");
    } else if (find_requirement(dimension, column.kind)) {
        add_diagnostic(&loader->diagnostics, node->line, "the metadata %s needs %s", text,
                       find_requirement(dimension, column.kind));
    } else if (config_find_expression(dimension, column.field)) {
        add_diagnostic(&loader->diagnostics, node->line, "a column cannot have both metadata and an expression");
        diagnostic_set_hint(&loader->diagnostics, "Give the metadata another name, which the expression can read.");
    } else if (column.kind == METADATA_RUN_ID && column.is_in_key) {
        add_diagnostic(&loader->diagnostics, node->line, "run_id cannot be part of the key, as a restart changes it");
    } else {
        dimension->decoding.reads_source_block |= column.kind == METADATA_SOURCE;
        arena_append(loader->arena, dimension->metadata_columns, dimension->metadata_column_count, column);
    }
}

void apply_metadata_policies(DimensionConfig *dimension) {
    for (size_t i = 0; i < dimension->metadata_column_count; i++) {
        ColumnSpec *column = (ColumnSpec *)spec_find_column(&dimension->spec, dimension->metadata_columns[i].field);
        if (column && column->policy == POLICY_UNSET && !dimension->metadata_columns[i].is_in_key)
            column->policy = POLICY_CARRY;
    }
}
