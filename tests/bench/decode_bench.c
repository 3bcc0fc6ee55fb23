/* Times the decoder and avro-c's generic reader alternately on the same 36-field records, and prints the medians. */
#include <avro.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "codecs/decoder.h"

constexpr int FIELD_COUNT = 36;
constexpr int RECORD_COUNT = 2000;
constexpr int ROUND_COUNT = 101;
constexpr int FRAMING_PREFIX_BYTES = 5;
constexpr int MAX_RECORD_BYTES = 2048;

/* The schema repeats this list three times. Every type except the first is optional. */
static const char *const TYPES[] = {
    "\"long\"",
    "\"string\"",
    "\"string\"",
    "\"string\"",
    "\"int\"",
    "\"string\"",
    "{\"type\":\"int\",\"logicalType\":\"date\"}",
    "\"boolean\"",
    "\"string\"",
    "{\"type\":\"bytes\",\"logicalType\":\"decimal\",\"precision\":12,\"scale\":2}",
    "\"double\"",
    "{\"type\":\"long\",\"logicalType\":\"timestamp-micros\"}",
};

static bool load_schema(void *, const char *, Buffer *text, Error *) {
    buffer_add_text(text, "{\"type\":\"record\",\"name\":\"Customer\",\"fields\":[");
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        size_t type_index = i % COUNT_OF(TYPES);
        buffer_printf(text, "%s{\"name\":\"f%zu\",\"type\":%s%s%s}", i ? "," : "", i, type_index ? "[\"null\"," : "",
                      TYPES[type_index], type_index ? "]" : "");
    }
    buffer_add_text(text, "]}");
    return true;
}

/* One optional value in ten is null, at random. Strings have 4 to 27 characters. */
static int fill_random_value(avro_value_t *field, bool is_time, unsigned *seed) {
    static const char TEXT[] = "1420 Harbour Street, Bergen";
    avro_value_t branch;
    int number = rand_r(seed);
    switch (avro_value_get_type(field)) {
    case AVRO_UNION:
        return avro_value_set_branch(field, number % 10 > 0, &branch) || fill_random_value(&branch, is_time, seed);
    case AVRO_STRING:
        return avro_value_set_string(field, TEXT + number % 24);
    case AVRO_INT32:
        return avro_value_set_int(field, number % 20000);
    case AVRO_INT64:
        return avro_value_set_long(field, is_time ? 20000 * DAY + number : number % 10000000);
    case AVRO_BOOLEAN:
        return avro_value_set_boolean(field, number % 2);
    case AVRO_DOUBLE:
        return avro_value_set_double(field, number / 100.0);
    case AVRO_BYTES:
        return avro_value_set_bytes(field, &number, 3);
    default:
        return avro_value_set_null(field);
    }
}

static bool write_messages(Arena *arena, avro_value_t *record, Message *messages) {
    unsigned seed = 1;
    char bytes[MAX_RECORD_BYTES];
    bool failed = false;
    for (size_t i = 0; i < RECORD_COUNT; i++) {
        for (size_t index = 0; index < FIELD_COUNT; index++) {
            avro_value_t field;
            failed |= avro_value_get_by_index(record, index, &field, nullptr) ||
                      fill_random_value(&field, index % COUNT_OF(TYPES), &seed);
        }
        avro_writer_t writer = avro_writer_memory(bytes, sizeof bytes);
        failed |= avro_write(writer, "\0\0\0\0\1", FRAMING_PREFIX_BYTES) || avro_value_write(writer, record);
        size_t size = (size_t)avro_writer_tell(writer);
        messages[i] = (Message){.value = {arena_copy(arena, bytes, size), size}};
        avro_writer_free(writer);
    }
    return !failed;
}

/* Thread CPU time excludes other load on the machine. */
static double get_thread_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static bool time_decoder(Decoder *decoder, Arena *arena, const Message *messages, double *ns_per_record) {
    Change change;
    Error error;
    bool ok = true;
    arena_reset(arena);
    double start = get_thread_cpu_ns();
    for (size_t i = 0; i < RECORD_COUNT; i++)
        ok &= decoder_decode_value(decoder, &messages[i], arena, &change, &error);
    *ns_per_record = (get_thread_cpu_ns() - start) / RECORD_COUNT;
    return ok;
}

static bool time_avro_c(avro_value_t *record, const Message *messages, double *ns_per_record) {
    avro_reader_t reader = avro_reader_memory(nullptr, 0);
    bool ok = true;
    double start = get_thread_cpu_ns();
    for (size_t i = 0; i < RECORD_COUNT; i++) {
        Bytes value = messages[i].value;
        avro_reader_memory_set_source(reader, (const char *)value.data + FRAMING_PREFIX_BYTES,
                                      (int64_t)value.size - FRAMING_PREFIX_BYTES);
        ok &= avro_value_read(reader, record) == 0;
    }
    *ns_per_record = (get_thread_cpu_ns() - start) / RECORD_COUNT;
    avro_reader_free(reader);
    return ok;
}

static int compare_doubles(const void *first, const void *second) {
    double difference = *(const double *)first - *(const double *)second;
    return (difference > 0) - (difference < 0);
}

static double compute_median(double *times) {
    qsort(times, ROUND_COUNT, sizeof *times, compare_doubles);
    return times[ROUND_COUNT / 2];
}

static bool run_benchmark(avro_value_t *record) {
    const RegistryOptions no_url = {};
    const DecoderOptions options = {};
    Arena input = {}, output = {};
    Error error;
    Registry *registry = registry_new(&no_url, &(SchemaStore){.load = load_schema});
    Decoder *decoder = decoder_new(&options, registry, "topic", &error);
    Message *messages = arena_array(&input, Message, RECORD_COUNT);
    double decoder_ns[ROUND_COUNT], avro_c_ns[ROUND_COUNT];
    bool ok = decoder && write_messages(&input, record, messages);
    for (int round = 0; ok && round < ROUND_COUNT; round++)
        ok = time_decoder(decoder, &output, messages, &decoder_ns[round]) &&
             time_avro_c(record, messages, &avro_c_ns[round]);
    if (ok)
        printf("decoding %d fields: tidemark %.0f ns, avro-c %.0f ns, ratio %.1fx\n", FIELD_COUNT,
               compute_median(decoder_ns), compute_median(avro_c_ns),
               compute_median(avro_c_ns) / compute_median(decoder_ns));
    decoder_free(decoder);
    registry_free(registry);
    arena_free(&input);
    arena_free(&output);
    return ok;
}

int main(void) {
    Buffer text = {};
    avro_schema_t schema;
    load_schema(nullptr, nullptr, &text, nullptr);
    bool ok = avro_schema_from_json_length(buffer_get_cstring(&text), text.size, &schema) == 0;
    if (ok) {
        avro_value_iface_t *value_class = avro_generic_class_from_schema(schema);
        avro_value_t record;
        avro_generic_value_new(value_class, &record);
        ok = run_benchmark(&record);
        avro_value_decref(&record);
        avro_value_iface_decref(value_class);
        avro_schema_decref(schema);
    }
    buffer_free(&text);
    if (!ok)
        fputs("a record could not be written or read\n", stderr);
    return !ok;
}
