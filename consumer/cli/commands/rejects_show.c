/* tidemark rejects list and show. Each reject is described once, as JSON, and the text is printed from that. */
#include <jansson.h>
#include <stdio.h>

#include "base/core/text.h"
#include "base/terminal/output.h"
#include "consumer/cli/commands/rejects.h"
#include "consumer/pipeline/schema_store.h"

constexpr int64_t DEFAULT_LIMIT = 50;
constexpr size_t MAX_PRINTED_BYTES = 2000;

typedef struct {
    const Invocation *invocation;
    bool is_detailed;
    int64_t count;
    Buffer scratch;
} Listing;

static json_t *convert_value_to_json(Listing *listing, Type type, Value value) {
    if (value.size == SIZE_INVALID)
        return json_pack("{so}", "invalid", json_from_text((const char *)value.data));
    if (value.size < 0)
        return value.size == SIZE_NULL ? json_null() : json_pack("{sb}", "unchanged", true);
    listing->scratch.size = 0;
    value_format(&listing->scratch, type, value);
    return json_from_text(buffer_get_cstring(&listing->scratch));
}

/* --json always uses PostgreSQL's hex format, which a program can decode. Otherwise valid UTF-8 is printed as text. */
static json_t *convert_bytes_to_json(Listing *listing, Bytes bytes) {
    bool readable = !listing->invocation->json && text_is_valid_utf8_without_nul(bytes.data, bytes.size);
    return convert_value_to_json(listing, (Type){.kind = readable ? TYPE_TEXT : TYPE_BYTEA},
                                 db_value_from_bytes(bytes));
}

/* Uses only local and stored schemas. Returns nullptr if the message cannot be decoded. */
static json_t *decode_fields(Listing *listing, const SelectedReject *reject) {
    const DimensionConfig *dimension = reject->dimension;
    Error ignored;
    DimensionLease lease;
    Change change;
    bool is_open = dimension_lease_open_standalone(&lease, listing->invocation->config, &dimension->spec,
                                                   LEASE_READ_ONLY, &ignored);
    SchemaStore schema_store = schema_store_from_lease(&lease, false);
    Registry *registry = registry_new(nullptr, &schema_store);
    Decoder *decoder = is_open ? decoder_new(&dimension->decoding, registry, dimension->topic, &ignored) : nullptr;
    bool read = decoder && decoder_decode_value(decoder, &reject->stored.message, &lease.arena, &change, &ignored);
    json_t *fields = read && change.row_schema ? json_object() : nullptr;
    for (size_t i = 0; fields && i < change.row_schema->field_count; i++)
        json_object_set_new(fields, change.row_schema->fields[i].name,
                            convert_value_to_json(listing, change.row_schema->fields[i].type, change.values[i]));
    decoder_free(decoder);
    registry_free(registry);
    dimension_lease_close(&lease);
    return fields;
}

static json_t *convert_reject_to_json(Listing *listing, const SelectedReject *reject) {
    const Message *message = &reject->stored.message;
    json_t *json =
        json_pack("{sI ss ss si sI so so sb ss ss}", "id", (json_int_t)reject->stored.id, "dimension",
                  reject->dimension->spec.name, "source", reject->stored.stream, "partition", message->partition,
                  "offset", (json_int_t)message->offset, "sent_at", json_from_instant(message->timestamp),
                  "rejected_at", json_from_instant(reject->stored.rejected_at), "is_gap",
                  reject->stored.has_missing_value, "reason", reject->stored.reason, "hint", reject->stored.hint);
    if (reject->dimension->source == SOURCE_QUERY && message->key.size)
        json_object_set_new(
            json, "natural_key",
            convert_value_to_json(listing, (Type){.kind = TYPE_TEXT}, db_value_from_bytes(message->key)));
    if (!listing->is_detailed)
        return json;
    json_t *headers = json_array();
    for (const Header *header = message->headers; header && header < message->headers + message->header_count; header++)
        json_array_append_new(headers, json_pack("{soso}", "name", json_from_text(header->name), "value",
                                                 convert_bytes_to_json(listing, header->value)));
    json_t *fields = reject->dimension->source == SOURCE_TOPIC ? decode_fields(listing, reject) : nullptr;
    json_object_update_new(json, json_pack("{so so so so?}", "key", convert_bytes_to_json(listing, message->key),
                                           "value", convert_bytes_to_json(listing, message->value), "headers", headers,
                                           "fields", fields));
    return json;
}

static void add_printable(Buffer *out, const char *text) {
    size_t size = strlen(text);
    text_append_escaped(out, text, size < MAX_PRINTED_BYTES ? size : MAX_PRINTED_BYTES);
    if (size > MAX_PRINTED_BYTES)
        buffer_add_text(out, "... (--json has all of it)");
}

static void add_entry(Buffer *out, const char *kind, const char *name, const json_t *value) {
    const char *invalid = json_string_value(json_object_get(value, "invalid"));
    buffer_printf(out, "  %s", kind);
    add_printable(out, name);
    buffer_add_text(out, invalid ? ": invalid: " : ": ");
    add_printable(out, invalid ?: json_string_value(value) ?: json_is_object(value) ? "(unchanged)" : "(null)");
    buffer_add_byte(out, '\n');
}

static void add_text(Buffer *out, const SelectedReject *reject, json_t *json, bool is_detailed) {
    static const char *const DETAILS[] = {"reason", "hint", "sent_at", "rejected_at", "key", "value"};
    buffer_printf(out, "%s %lld of ", reject->stored.has_missing_value ? "gap" : "reject",
                  (long long)reject->stored.id);
    add_printable(out, reject->dimension->spec.name);
    buffer_add_text(out, ": ");
    add_printable(out, reject->stored.stream);
    if (reject->dimension->source == SOURCE_TOPIC)
        buffer_printf(out, " partition %d offset", reject->stored.message.partition);
    else
        buffer_add_text(out, reject->dimension->source == SOURCE_FILE ? " line" : " row");
    const char *natural_key = json_string_value(json_object_get(json, "natural_key"));
    buffer_add_byte(out, ' ');
    if (natural_key)
        add_printable(out, natural_key);
    else
        buffer_printf(out, "%lld", (long long)reject->stored.message.offset);
    buffer_add_byte(out, '\n');
    for (size_t i = 0; i < (is_detailed ? COUNT_OF(DETAILS) : 2); i++)
        if (i != 1 || *reject->stored.hint)
            add_entry(out, "", DETAILS[i], json_object_get(json, DETAILS[i]));
    const json_t *headers = json_object_get(json, "headers");
    for (size_t i = 0; i < json_array_size(headers); i++) {
        const json_t *header = json_array_get(headers, i);
        add_entry(out, "header ", json_string_value(json_object_get(header, "name")), json_object_get(header, "value"));
    }
    json_t *fields = json_object_get(json, "fields");
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at))
        add_entry(out, "field ", json_object_iter_key(at), json_object_iter_value(at));
}

static bool print_reject(void *context, const SelectedReject *reject, Error *) {
    Listing *listing = context;
    json_t *json = convert_reject_to_json(listing, reject);
    if (listing->invocation->json) {
        fputs(listing->count ? ",\n" : "[", stdout);
        json_dumpf(json, stdout, JSON_ENSURE_ASCII);
    } else {
        listing->scratch.size = 0;
        add_text(&listing->scratch, reject, json, listing->is_detailed);
        fputs(buffer_get_cstring(&listing->scratch), stdout);
    }
    listing->count++;
    json_decref(json);
    return true;
}

static ExitStatus print_rejects(const Invocation *invocation, bool is_detailed) {
    Error error;
    RejectQuery query;
    Listing listing = {.invocation = invocation, .is_detailed = is_detailed};
    bool ok = rejects_select(&query, invocation, is_detailed, &error);
    if (!query.selection.limit && !query.selection.id_count && !invocation->all && !invocation->json)
        query.selection.limit = DEFAULT_LIMIT;
    ok = ok && rejects_visit(&query, is_detailed ? REJECTS_FULL : REJECTS_BRIEF, print_reject, &listing, &error);
    if (ok && invocation->json)
        puts(listing.count ? "]" : "[]");
    else if (ok && !listing.count)
        puts("There are no rejects.");
    else if (ok && query.match_count > listing.count)
        printf("These are the first %lld of %lld; --all without --limit shows the rest.\n", (long long)listing.count,
               (long long)query.match_count);
    buffer_free(&listing.scratch);
    rejects_close(&query);
    return ok ? EXIT_DONE : command_report_error(&error);
}

ExitStatus command_rejects_list(const Invocation *invocation) {
    return print_rejects(invocation, false);
}

ExitStatus command_rejects_show(const Invocation *invocation) {
    return print_rejects(invocation, true);
}
