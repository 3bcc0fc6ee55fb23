#include "tests/unit/scd/assertions.h"

#include <stdio.h>

void describe_values(Buffer *out, const FoldOptions *options, const Value *values, bool includes_updated_at) {
    for (size_t c = options->key_column_count; c < options->column_count; c++) {
        buffer_add_text(out, values[c].size == SIZE_UNCHANGED ? " (unchanged)" : values[c].size < 0 ? " NULL" : " =");
        if (values[c].size >= 0 && options->columns[c].type.kind == TYPE_TEXT)
            buffer_add(out, values[c].data, (size_t)values[c].size);
        else if (values[c].size >= 0 && (includes_updated_at || options->columns[c].behavior != BEHAVIOR_UPDATED_AT))
            buffer_printf(out, "%lld", (long long)value_get_integer(values[c]) + POSTGRES_EPOCH);
    }
    buffer_add_byte(out, '\n');
}

void describe_period(Buffer *out, const FoldOptions *options, Instant start, Instant end) {
    if (options->has_valid_from)
        buffer_printf(out, "from %lld ", (long long)start);
    if (end == INSTANT_INFINITY)
        buffer_add_text(out, "open");
    else if (options->has_valid_to)
        buffer_printf(out, "to %lld", (long long)end);
}

void describe_rows(Buffer *out, const StoredKey *key, bool includes_updated_at) {
    for (const Version *row = key->rows; row < key->rows + key->row_count; row++) {
        int64_t number = key->options->has_version_number ? row->version_number : row - key->rows + 1;
        if (key->options->is_versioned)
            buffer_printf(out, "%lld%s ", (long long)number, row->is_deleted ? " deleted" : "");
        describe_period(out, key->options, row->start, row->end);
        describe_values(out, key->options, row->values, includes_updated_at);
    }
}

void assert_same_text(const Scenario *scenario, Buffer *actual, Buffer *expected) {
    const FoldOptions *options = &scenario->options;
    if (strcmp(buffer_get_cstring(actual), buffer_get_cstring(expected)) != 0) {
        Buffer events = {};
        for (size_t c = 1; c < options->column_count; c++)
            buffer_printf(&events, "behavior %d; ", options->columns[c].behavior);
        buffer_printf(&events, "order %d, time_source %d, precision_us %lld, cutover %lld, truncation %lld\n",
                      options->order, options->time_source, (long long)options->precision_us,
                      (long long)options->cutover, (long long)scenario->truncation.time);
        for (const Event *event = scenario->events; event < scenario->events + scenario->event_count; event++) {
            buffer_printf(&events, "partition %d kind %d time %lld timestamp %lld position %lld",
                          event->message.partition, event->kind, (long long)event->time,
                          (long long)event->message.timestamp,
                          event->log ? (long long)event->log->position.parts[0] : 0);
            describe_values(&events, options, event->values, true);
        }
        printf("seed %llu: %sactual:\n%sexpected:\n%s", (unsigned long long)scenario->seed, buffer_get_cstring(&events),
               buffer_get_cstring(actual), buffer_get_cstring(expected));
        fail();
    }
    buffer_free(actual);
    buffer_free(expected);
}

void assert_same_rows(Scenario *scenario, StoredKey *key, StoredKey *expected_key) {
    Buffer actual = {}, expected = {};
    describe_rows(&actual, key, true);
    describe_rows(&expected, expected_key, true);
    assert_same_text(scenario, &actual, &expected);
    for (size_t i = 0; i < key->row_count && key->options->has_valid_to; i++)
        assert_true(key->rows[i].start < key->rows[i].end && (!i || key->rows[i - 1].end <= key->rows[i].start));
    stored_key_free(key);
    stored_key_free(expected_key);
    arena_free(&scenario->arena);
}
