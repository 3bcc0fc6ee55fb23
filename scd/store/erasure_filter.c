#include "scd/store/erasure_filter.h"

#include <sha2.h>
#include <stdlib.h>

#include "base/value/binary.h"
#include "scd/table/redaction.h"

static SHA2_CTX start_hash(Bytes salt) {
    SHA2_CTX context;
    SHA256Init(&context);
    SHA256Update(&context, salt.data, salt.size);
    return context;
}

static void add_to_hash(SHA2_CTX *context, Type type, Value value) {
    Buffer text = {};
    if (value.size >= 0)
        value_format(&text, type, type.kind == TYPE_CHAR && !type.is_array ? value_trim_padding(value) : value);
    buffer_add_int32(&text, value.size < 0 ? SIZE_NULL : (int32_t)text.size);
    SHA256Update(context, text.data, text.size);
    buffer_free(&text);
}

void erasure_hash_key(const Layout *layout, Bytes salt, Bytes packed_key, uint8_t hash[ERASURE_HASH_BYTES]) {
    SHA2_CTX context = start_hash(salt);
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++)
        add_to_hash(&context, layout->fold_options.columns[i].type, key_unpack_next(&packed_key));
    SHA256Final(hash, &context);
}

static size_t find_column(const Layout *layout, const json_t *name) {
    return mapping_find_column(&layout->mapping, json_string_value(name));
}

static json_t *hash_version(const Layout *layout, Bytes salt, const json_t *column_names, const Value *values) {
    SHA2_CTX context = start_hash(salt);
    for (size_t i = 0; i < json_array_size(column_names); i++) {
        size_t column = find_column(layout, json_array_get(column_names, i));
        if (column != NO_COLUMN)
            add_to_hash(&context, layout->fold_options.columns[column].type, values[column]);
    }
    char text[SHA256_DIGEST_STRING_LENGTH];
    return json_string(SHA256End(&context, text));
}

json_t *erasure_describe_versions(const Layout *layout, Bytes salt, const Version *rows, size_t row_count) {
    const FoldOptions *options = &layout->fold_options;
    json_t *names = json_array(), *hashes = json_array();
    /* An event has an opaque value as text, and a row has it in binary format. */
    for (size_t i = 0; i < options->column_count; i++)
        if ((i < options->key_column_count || fold_options_is_compared(options, i) ||
             column_is_overwritten(&options->columns[i])) &&
            options->columns[i].type.kind != TYPE_OPAQUE)
            json_array_append_new(names, json_string(layout->mapping.columns[i].name));
    for (size_t i = 0; i < row_count; i++)
        json_array_append_new(hashes, hash_version(layout, salt, names, rows[i].values));
    return json_pack("{soso}", "columns", names, "hashes", hashes);
}

void erasure_select_columns(const Layout *layout, const char *names, bool *is_erased) {
    const FoldOptions *options = &layout->fold_options;
    json_t *array = json_loads(names, 0, nullptr);
    for (size_t i = 0; i < json_array_size(array); i++) {
        size_t column = find_column(layout, json_array_get(array, i));
        for (size_t j = options->key_column_count; j < options->column_count; j++)
            is_erased[j] |= j == column || options->columns[j].source_column == column;
    }
    json_decref(array);
}

/* Returns the key's first erasure, and sets `count` to their number. */
static Erasure *find_erasures(const Layout *layout, Bytes packed_key, size_t *count) {
    const ErasureList *list = &layout->erasures;
    uint8_t hash[ERASURE_HASH_BYTES];
    erasure_hash_key(layout, list->salt, packed_key, hash);
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (memcmp(list->erasures[middle].key_hash, hash, sizeof hash) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0;
         low + *count < list->count && memcmp(list->erasures[low + *count].key_hash, hash, sizeof hash) == 0;)
        ++*count;
    return &list->erasures[low];
}

/* The offset guards against a producer that backdates its messages, and the timestamp against a recreated topic. */
static bool was_in_topic(const Erasure *erasure, const char *topic, const Message *message) {
    if (message->timestamp > erasure->erased_at)
        return false;
    json_t *topics = erasure->end_offsets ? json_loads(erasure->end_offsets, 0, nullptr) : nullptr;
    const json_t *end_offsets = json_object_get(topics, topic);
    bool was_sent =
        !end_offsets || message->offset < json_integer_value(json_array_get(end_offsets, (size_t)message->partition));
    json_decref(topics);
    return was_sent;
}

static int compare_file_digest(const void *digest, const void *file) {
    return strcmp(digest, ((const ErasedFile *)file)->digest);
}

static bool was_in_loaded_file(const ErasureList *list, const Erasure *erasure, const char *stream) {
    const char *separator = strrchr(stream, '#');
    const ErasedFile *file = separator && list->file_count ? bsearch(separator + 1, list->files, list->file_count,
                                                                     sizeof *file, compare_file_digest)
                                                           : nullptr;
    return file && file->erasure_id <= erasure->id;
}

static bool was_in_source(const Layout *layout, const Erasure *erasure, const char *stream, const Message *message) {
    return layout->spec->is_from_topic ? was_in_topic(erasure, stream, message)
                                       : was_in_loaded_file(&layout->erasures, erasure, stream);
}

static bool precedes_erasure(const Layout *layout, const Erasure *erasure, const char *stream, const Event *event) {
    return (event->time != INSTANT_NONE && event->time <= erasure->max_event_time) ||
           was_in_source(layout, erasure, stream, &event->message);
}

static bool equals_erased_version(const Layout *layout, const Erasure *erasure, const Value *values) {
    json_t *versions = json_loads(erasure->versions, 0, nullptr), *hashes = json_object_get(versions, "hashes");
    json_t *hash = hash_version(layout, layout->erasures.salt, json_object_get(versions, "columns"), values);
    bool is_equal = false;
    for (size_t i = 0; i < json_array_size(hashes); i++)
        is_equal |= json_equal(hash, json_array_get(hashes, i));
    json_decref(hash);
    json_decref(versions);
    return is_equal;
}

static void erase_columns(const Layout *layout, const Erasure *erasure, Event *event) {
    bool is_erased[layout->fold_options.column_count] = {};
    erasure_select_columns(layout, erasure->columns, is_erased);
    for (size_t i = 0; event_has_values(event) && i < layout->fold_options.column_count; i++)
        if (is_erased[i])
            event->values[i] = NULL_VALUE;
    redact_message(&event->message);
}

[[nodiscard]] static bool filter_event(Db *db, const Layout *layout, const char *stream, Event *event, bool *is_dropped,
                                       Error *error) {
    size_t count;
    Erasure *erasures = find_erasures(layout, event->key, &count);
    for (Erasure *erasure = erasures; !*is_dropped && erasure < erasures + count; erasure++) {
        bool compares_versions =
            layout->fold_options.source_repeats_undated_rows && erasure->versions && event_has_values(event);
        if (precedes_erasure(layout, erasure, stream, event) ||
            (compares_versions && equals_erased_version(layout, erasure, event->values))) {
            *is_dropped = !erasure->columns;
            if (erasure->columns)
                erase_columns(layout, erasure, event);
        } else if (compares_versions) {
            /* The key has changed, so it may also change back. Only the key's writer uses this member. */
            erasure->versions = nullptr;
            if (db && !erasures_clear_versions(db, erasure->id, error))
                return false;
        }
    }
    return true;
}

bool erasure_filter_events(Db *db, const Layout *layout, const char *stream, Event **events, size_t *count,
                           Error *error) {
    if (!layout->erasures.count)
        return true;
    size_t kept_count = 0;
    for (size_t i = 0; i < *count; i++) {
        bool is_dropped = false;
        if ((event_is_from_source(events[i]) || events[i]->kind == EVENT_REJECT_MARKER) &&
            !filter_event(db, layout, stream, events[i], &is_dropped, error))
            return false;
        if (is_dropped)
            events[i]->outcome = OUTCOME_SKIPPED;
        else
            events[kept_count++] = events[i];
    }
    *count = kept_count;
    return true;
}

RejectAction erasure_filter_reject(const Layout *layout, const char *stream, const Event *event) {
    if (!layout->erasures.count)
        return REJECT_STORE;
    if (!event->key.data)
        return was_in_source(layout, layout->erasures.last, stream, &event->message) ? REJECT_REDACT : REJECT_STORE;
    size_t count;
    const Erasure *erasures = find_erasures(layout, event->key, &count);
    for (const Erasure *erasure = erasures; erasure < erasures + count; erasure++)
        if (!erasure->columns && precedes_erasure(layout, erasure, stream, event))
            return REJECT_DROP;
    /* An invalid row may not show whether it precedes the erasure. */
    return count ? REJECT_REDACT : REJECT_STORE;
}
