/* The first byte selects the format, framing and headers, and the second a field's type and the record's layout. The
 * rest is decoded as a value, a key and a header. */
#include <stdlib.h>

#include "codecs/framing.h"
#include "tests/fuzz/format_values.h"

#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define SEMANTIC(base, name) "{'type':'" base "','connect.name':'io.debezium." name "'}"
#define LOGICAL(base, name) "{'type':'" base "','logicalType':'" name "'}"
#define FLATTENED_ROW                                                                                                  \
    RECORD("Row", FIELD("v", "['null',%s]") "," FIELD("__op", "'string'") "," FIELD("__lsn", "'string'"))
#define ROW RECORD("Row", FIELD("v", "['null',%s]"))
#define SOURCE RECORD("Source", FIELD("ts_ms", "'long'") ",%s")

static const char *const TYPES[] = {
    "'boolean'",
    "'int'",
    "'long'",
    "'float'",
    "'double'",
    "'bytes'",
    "'string'",
    "'Row'",
    "'int','string'",
    "{'type':'enum','name':'E','symbols':['A']}",
    "{'type':'fixed','name':'F','size':12,'logicalType':'duration'}",
    "{'type':'array','items':['null','long']}",
    "{'type':'array','items':'string'}",
    "{'type':'map','values':['Row','double','bytes']}",
    LOGICAL("bytes", "decimal"),
    LOGICAL("bytes", "big-decimal"),
    LOGICAL("string", "uuid"),
    LOGICAL("long", "timestamp-millis"),
    SEMANTIC("int", "time.Date"),
    SEMANTIC("long", "time.NanoTime"),
    SEMANTIC("string", "time.ZonedTimestamp"),
    SEMANTIC("string", "time.Interval"),
    SEMANTIC("string", "data.Json"),
    SEMANTIC("bytes", "data.Bits"),
    RECORD("io.debezium.data.VariableScaleDecimal", FIELD("scale", "'int'") "," FIELD("value", "'bytes'")),
    RECORD("io.debezium.time.StructuredTimestamp",
           FIELD("year", "'long'") "," FIELD("month", "'int'") "," FIELD("day", "'int'") "," FIELD("second", "'long'")),
};

static const char *const POSITIONS[] = {
    FIELD("lsn", "'long'"),
    FIELD("file", "'string'") "," FIELD("pos", "'long'") "," FIELD("gtid", "'string'"),
    FIELD("commit_lsn", "'string'") "," FIELD("change_lsn", "'string'"),
    FIELD("scn", "'string'") "," FIELD("rs_id", "'string'"),
};

/* Returns the same schema for every id. */
static bool load_schema(void *context, const char *, Buffer *text, Error *) {
    for (const char *next = context; *next; next++)
        buffer_add_byte(text, *next == '\'' ? '"' : (uint8_t)*next);
    return true;
}

static void decode_message(Decoder *decoder, Bytes bytes, uint8_t header_flags, Arena *arena) {
    static const uint8_t null_key[] = {0, 0, 0, 0, 1, 0};
    const Header headers[] = {{"__debezium.oldkey", bytes},
                              {header_flags & 1 ? "__value_schema_id" : "apicurio.value.globalId", bytes}};
    Message message = {.key = bytes, .value = bytes, .headers = headers, .header_count = header_flags & 2 ? 2 : 1};
    Change change, key;
    Error error;
    if (decoder_decode_value(decoder, &message, arena, &change, &error))
        format_values(&change);
    if (decoder_decode_key(decoder, &message, arena, &key, &error))
        format_values(&key);
    message.key = (Bytes){null_key, sizeof null_key};
    if (decoder_decode_key(decoder, &message, arena, &key, &error) &&
        decoder_decode_old_key(decoder, &message, key.row_schema, arena, &change, &error))
        format_values(&change);
}

/* These two framings need schema files, so they are only split, and not decoded. */
static void split_file_framings(Bytes bytes) {
    Frame frame;
    Error error;
    if (framing_split(FRAMING_SINGLE_OBJECT, bytes, nullptr, false, &frame, &error) && frame.datum.size >= bytes.size)
        abort();
    if (!framing_split(FRAMING_BARE, bytes, nullptr, false, &frame, &error))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *paths[] = {"v.v"};
    if (size < 2)
        return 0;
    Arena arena = {};
    DecoderOptions options = {.format = data[0] & 1 ? FORMAT_DEBEZIUM : FORMAT_FLAT,
                              .replaces_invalid_text = data[0] & 2,
                              .key = {.framing = FRAMING_AS_VALUE},
                              .value = {.framing = (Framing)((data[0] >> 2 & 3) % 3)},
                              .paths = paths,
                              .path_count = 1,
                              .unavailable_value = "P"};
    bool is_flattened = data[1] & 0x80;
    char *schema = arena_printf(&arena, is_flattened ? FLATTENED_ROW : ROW, TYPES[data[1] % COUNT_OF(TYPES)]);
    if (options.format == FORMAT_DEBEZIUM && !is_flattened)
        schema = arena_printf(
            &arena,
            RECORD("Envelope", FIELD("before", "['null',%s]") "," FIELD("after", "['null','Row']") "," FIELD(
                                   "source", SOURCE) "," FIELD("op", "'string'")),
            schema, POSITIONS[data[0] >> 4 & 3]);
    const RegistryOptions no_url = {};
    Registry *registry = registry_new(&no_url, &(SchemaStore){.context = schema, .load = load_schema});
    Error error;
    Decoder *decoder = decoder_new(&options, registry, "topic", &error);
    if (!decoder)
        abort();
    Bytes bytes = {data + 2, size - 2};
    decode_message(decoder, bytes, data[0] >> 6, &arena);
    split_file_framings(bytes);
    decoder_free(decoder);
    registry_free(registry);
    arena_free(&arena);
    return 0;
}
