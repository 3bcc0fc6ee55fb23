/* Implements avro_schema_compute_fingerprint: the Avro specification's parsing canonical form and CRC-64-AVRO. */
#include "base/core/text.h"
#include "codecs/avro/schema.h"

constexpr uint64_t EMPTY_FINGERPRINT = 0xc15d213aa4d7a795;

static void append_name(Buffer *out, const char *prefix, const char *name) {
    buffer_add_text(out, prefix);
    text_append_json_string(out, name, strlen(name));
}

static void append_canonical_form(Buffer *out, const AvroNode *node, json_t *defined_names);

static void append_members(Buffer *out, const AvroNode *node, json_t *defined_names) {
    buffer_add_byte(out, '[');
    for (size_t i = 0; i < node->count; i++) {
        const AvroMember *member = &node->members[i];
        if (i)
            buffer_add_byte(out, ',');
        if (node->kind == AVRO_KIND_ENUM) {
            append_name(out, "", member->name);
        } else if (node->kind == AVRO_KIND_UNION) {
            append_canonical_form(out, member->node, defined_names);
        } else {
            append_name(out, "{\"name\":", member->name);
            buffer_add_text(out, ",\"type\":");
            append_canonical_form(out, member->node, defined_names);
            buffer_add_byte(out, '}');
        }
    }
    buffer_add_byte(out, ']');
}

static void append_definition(Buffer *out, const AvroNode *node, json_t *defined_names) {
    json_object_set_new(defined_names, node->name, json_null());
    append_name(out, "{\"name\":", node->name);
    append_name(out, ",\"type\":", avro_kind_get_name(node->kind));
    if (node->kind == AVRO_KIND_FIXED) {
        buffer_printf(out, ",\"size\":%zu", node->size);
    } else {
        buffer_add_text(out, node->kind == AVRO_KIND_ENUM ? ",\"symbols\":" : ",\"fields\":");
        append_members(out, node, defined_names);
    }
    buffer_add_byte(out, '}');
}

static void append_canonical_form(Buffer *out, const AvroNode *node, json_t *defined_names) {
    if (node->name && json_object_get(defined_names, node->name)) {
        append_name(out, "", node->name);
    } else if (node->name) {
        append_definition(out, node, defined_names);
    } else if (node->kind == AVRO_KIND_UNION) {
        append_members(out, node, defined_names);
    } else if (node->item) {
        append_name(out, "{\"type\":", avro_kind_get_name(node->kind));
        buffer_add_text(out, node->kind == AVRO_KIND_MAP ? ",\"values\":" : ",\"items\":");
        append_canonical_form(out, node->item, defined_names);
        buffer_add_byte(out, '}');
    } else {
        append_name(out, "", avro_kind_get_name(node->kind));
    }
}

uint64_t avro_schema_compute_fingerprint(const AvroNode *root) {
    Buffer form = {};
    json_t *defined_names = json_object();
    append_canonical_form(&form, root, defined_names);
    uint64_t fingerprint = EMPTY_FINGERPRINT;
    for (size_t i = 0; i < form.size; i++) {
        fingerprint ^= form.data[i];
        for (int bit = 0; bit < 8; bit++)
            fingerprint = (fingerprint >> 1) ^ (fingerprint & 1 ? EMPTY_FINGERPRINT : 0);
    }
    json_decref(defined_names);
    buffer_free(&form);
    return fingerprint;
}
