#include "codecs/framing.h"

#include "base/core/text.h"

/* The first byte of each framing. */
constexpr uint8_t MAGIC_ID = 0;
constexpr uint8_t MAGIC_GUID = 1;
constexpr uint8_t MAGIC_GLUE = 3;

constexpr size_t ID_PREFIX_BYTES = 5;
constexpr size_t GLOBAL_ID_PREFIX_BYTES = 9;
constexpr size_t SINGLE_OBJECT_PREFIX_BYTES = 10;
constexpr size_t GUID_PREFIX_BYTES = 17;
constexpr size_t GLUE_PREFIX_BYTES = 18;

Bytes message_find_header(const Message *message, const char *name) {
    for (size_t i = message ? message->header_count : 0; i > 0; i--)
        if (strcmp(message->headers[i - 1].name, name) == 0)
            return message->headers[i - 1].value;
    return (Bytes){};
}

static bool is_single_object(Bytes data) {
    return data.size >= SINGLE_OBJECT_PREFIX_BYTES && bytes_has_prefix(data, "\xc3\x01");
}

static bool set_frame(Frame *frame, SchemaId id, Bytes data, size_t prefix_size) {
    assert(prefix_size <= data.size);
    *frame = (Frame){id, {data.data + prefix_size, data.size - prefix_size}};
    return true;
}

static bool split_id_prefix(Bytes data, Frame *frame) {
    return data.size >= ID_PREFIX_BYTES && data.data[0] == MAGIC_ID &&
           set_frame(frame, (SchemaId){SCHEMA_ID_CONTENT, load_int32(data.data + 1), 0}, data, ID_PREFIX_BYTES);
}

static bool split_confluent_prefix(Bytes data, Frame *frame) {
    if (data.size < GUID_PREFIX_BYTES || data.data[0] != MAGIC_GUID)
        return split_id_prefix(data, frame);
    SchemaId id = {SCHEMA_ID_GUID, load_int64(data.data + 1), load_int64(data.data + 9)};
    return set_frame(frame, id, data, GUID_PREFIX_BYTES);
}

static Bytes find_confluent_header(const Message *message, bool is_key) {
    return message_find_header(message, is_key ? "__key_schema_id" : "__value_schema_id");
}

static bool split_confluent(Bytes data, const Message *message, bool is_key, Frame *frame) {
    Bytes header = find_confluent_header(message, is_key);
    if (!header.data)
        return split_confluent_prefix(data, frame);
    return split_confluent_prefix(header, frame) && set_frame(frame, frame->id, data, 0);
}

static Bytes find_apicurio_header(const Message *message, bool is_key, SchemaIdKind *kind) {
    Bytes header = message_find_header(message, is_key ? "apicurio.key.globalId" : "apicurio.value.globalId");
    *kind = header.data ? SCHEMA_ID_GLOBAL : SCHEMA_ID_CONTENT;
    return header.data ? header
                       : message_find_header(message, is_key ? "apicurio.key.contentId" : "apicurio.value.contentId");
}

static bool split_apicurio(Framing framing, Bytes data, const Message *message, bool is_key, Frame *frame) {
    SchemaIdKind kind;
    Bytes header = find_apicurio_header(message, is_key, &kind);
    if (header.data)
        return header.size == 8 && set_frame(frame, (SchemaId){kind, load_int64(header.data), 0}, data, 0);
    if (framing == FRAMING_APICURIO)
        return split_id_prefix(data, frame);
    return data.size >= GLOBAL_ID_PREFIX_BYTES && data.data[0] == MAGIC_ID &&
           set_frame(frame, (SchemaId){SCHEMA_ID_GLOBAL, load_int64(data.data + 1), 0}, data, GLOBAL_ID_PREFIX_BYTES);
}

typedef struct {
    const char *detected_format, *hint;
} Diagnosis;

/* Identifies what `data` contains instead of `framing`, for the error message. */
static Diagnosis diagnose_framing(Framing framing, Bytes data, const Message *message, bool is_key) {
    SchemaIdKind kind;
    bool is_apicurio = framing == FRAMING_APICURIO || framing == FRAMING_APICURIO_LEGACY;
    if (find_apicurio_header(message, is_key, &kind).data)
        return is_apicurio ? (Diagnosis){"its schema id header is malformed", ""}
                           : (Diagnosis){"it has Apicurio's headers", "Set `framing: apicurio`."};
    if (find_confluent_header(message, is_key).data)
        return framing == FRAMING_CONFLUENT ? (Diagnosis){"its schema id header is malformed", ""}
                                            : (Diagnosis){"it has Confluent's header", "Set `framing: confluent`."};
    if (!data.size)
        return (Diagnosis){"it is empty", "A tombstone must have a null value, not an empty one."};
    if (is_single_object(data))
        return (Diagnosis){"it looks like Avro's single-object encoding", "Set `framing: single-object`."};
    if (bytes_has_prefix(data, "Obj\x01"))
        return (Diagnosis){"it looks like an entire Avro container file", "Send one record in each message."};
    if (text_is_valid_utf8_without_nul(data.data, data.size) && data.data[0] >= ' ')
        return strchr("{[", data.data[0])
                   ? (Diagnosis){"it looks like JSON text", "Set `serialization: json`."}
                   : (Diagnosis){"it looks like plain text", "Configure the producer to write Avro or JSON."};
    if (data.data[0] == MAGIC_ID && framing == FRAMING_SINGLE_OBJECT)
        return (Diagnosis){"it looks like Confluent's framing", "Set `framing: confluent`."};
    if (data.data[0] == MAGIC_ID)
        return (Diagnosis){"it ends inside the schema id", ""};
    if (data.size >= GLUE_PREFIX_BYTES && data.data[0] == MAGIC_GLUE && (data.data[1] == 0 || data.data[1] == 5))
        return (Diagnosis){"it looks like AWS Glue's framing", "Glue's registry is not supported."};
    return (Diagnosis){"it has no known prefix",
                       "For Avro without a prefix, set `framing: bare` and provide a schema file."};
}

bool framing_split(Framing framing, Bytes data, const Message *message, bool is_key, Frame *frame, Error *error) {
    const char *framing_name;
    if (framing == FRAMING_CONFLUENT) {
        if (split_confluent(data, message, is_key, frame))
            return true;
        framing_name = "Confluent's";
    } else if (framing == FRAMING_APICURIO || framing == FRAMING_APICURIO_LEGACY) {
        if (split_apicurio(framing, data, message, is_key, frame))
            return true;
        framing_name = "Apicurio's";
    } else if (framing == FRAMING_SINGLE_OBJECT) {
        if (is_single_object(data)) {
            int64_t fingerprint = (int64_t)__builtin_bswap64((uint64_t)load_int64(data.data + 2));
            return set_frame(frame, (SchemaId){SCHEMA_ID_FINGERPRINT, fingerprint, 0}, data,
                             SINGLE_OBJECT_PREFIX_BYTES);
        }
        framing_name = "single-object";
    } else {
        return set_frame(frame, (SchemaId){}, data, 0);
    }
    if (!error)
        return false;
    Diagnosis diagnosis = diagnose_framing(framing, data, message, is_key);
    error_set(error, ERROR_RECORD, "the %s is not in %s framing: %s", is_key ? "key" : "value", framing_name,
              diagnosis.detected_format);
    return fail_with_hint(error, "%s%s", diagnosis.hint, is_key ? " Keys have their own setting, `key_framing`." : "");
}
