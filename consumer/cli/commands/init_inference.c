#include "consumer/cli/commands/init_inference.h"

#include <ctype.h>
#include <fnmatch.h>

#include "consumer/sources/file/file_list.h"
#include "scd/row_schema.h"
#include "scd/state/mapping.h"

/* The unit of an epoch number is the one that puts it between 1973 and 2286. */
constexpr Instant MIN_EPOCH_TIME = INT64_C(100000000) * SECOND;
constexpr Instant MAX_EPOCH_TIME = INT64_C(10000000000) * SECOND;

static const char *const DELETE_MARKER_VALUES[] = {"true", "t", "y", "yes", "1", "d", "delete", "deleted"};

static const char *format_field(Arena *arena, const Change *change, size_t field) {
    if (change->values[field].size <= 0)
        return nullptr;
    Buffer text = {};
    value_format(&text, change->row_schema->fields[field].type, change->values[field]);
    const char *copy = arena_strndup(arena, text.data, text.size);
    buffer_free(&text);
    return copy;
}

/* `pattern` is in lower case, and is matched against only the letters and digits of `name`. */
static bool name_matches(Arena *arena, const char *name, const char *pattern) {
    char *plain = arena_array(arena, char, strlen(name) + 1), *end = plain;
    for (; *name; name++)
        if (isalnum((unsigned char)*name))
            *end++ = (char)tolower((unsigned char)*name);
    return fnmatch(pattern, plain, FNM_EXTMATCH) == 0;
}

static size_t find_matching_field(Sample *sample, const char *pattern, size_t from) {
    for (size_t i = from; i < sample->schemas.row->field_count; i++)
        if (name_matches(&sample->arena, sample->schemas.row->fields[i].name, pattern))
            return i;
    return NO_COLUMN;
}

static bool equals_message_key(Sample *sample, size_t field) {
    for (const SampleRow *row = sample->rows; row < sample->rows + sample->row_count; row++) {
        const char *key = row->key.row_schema ? format_field(&sample->arena, &row->key, 0) : nullptr;
        const char *value = format_field(&sample->arena, &row->row, field);
        if (!key || !value || strcmp(key, value) != 0)
            return false;
    }
    return true;
}

static void add_key(InferredConfig *inferred, Sample *sample, size_t field, const char *reason) {
    arena_append(&sample->arena, inferred->key, inferred->key_count, sample->schemas.row->fields[field].name);
    inferred->key_reason = reason;
}

static void infer_key_from_messages(InferredConfig *inferred, Sample *sample) {
    const RowSchema *key = sample->schemas.key, *row = sample->schemas.row;
    if (key->field_count == 1 && !*key->fields[0].name) {
        for (size_t i = 0; i < row->field_count && !inferred->key_count; i++)
            if (equals_message_key(sample, i))
                add_key(inferred, sample, i, "It equals the message key.");
        return;
    }
    for (size_t i = 0; i < key->field_count; i++) {
        size_t field = row_schema_find_field(row, key->fields[i].name);
        arena_append(&sample->arena, inferred->key, inferred->key_count,
                     (field == NO_COLUMN ? &key->fields[i] : &row->fields[field])->name);
    }
    inferred->key_reason = "Taken from the message key.";
}

void infer_key(InferredConfig *inferred, Sample *sample, const char *subject) {
    if (!inferred->key_count && sample->schemas.key)
        infer_key_from_messages(inferred, sample);
    if (inferred->key_count)
        return;
    size_t length = strlen(subject);
    int singular = (int)length - (length && subject[length - 1] == 's');
    const char *patterns[] = {"id", arena_printf(&sample->arena, "%.*s?(s)@(id|key|no|number|code)", singular, subject),
                              "*@(id|key|number|code)", "*"};
    for (size_t i = 0; i < COUNT_OF(patterns) && !inferred->key_count; i++) {
        size_t field = find_matching_field(sample, patterns[i], 0);
        inferred->is_key_arbitrary = i + 1 == COUNT_OF(patterns);
        /* A later field that ends in "id" is more often another table's key. */
        if (field != NO_COLUMN && (i < 2 || field == 0))
            add_key(inferred, sample, field,
                    i < 3 ? "A guess from its name: check it." : "Only the first field: check it.");
    }
}

static bool do_all_values_match(Sample *sample, size_t field, const char *pattern) {
    for (size_t i = 0; i < sample->row_count; i++) {
        const char *text = format_field(&sample->arena, &sample->rows[i].row, field);
        if (text && !name_matches(&sample->arena, text, pattern))
            return false;
    }
    return true;
}

void infer_deleted_when(InferredConfig *inferred, Sample *sample) {
    static const struct {
        const char *names, *values, *test;
    } MARKERS[] = {
        {"@(?(is)deleted|delete?(d)@(flag|ind))", "@(true|false|t|f|y|n|yes|no|0|1)",
         "in: [\"true\", T, Y, \"yes\", \"1\"]"},
        {"@(deleted?(at|on|date|time))", "*[0-9][0-9][0-9][0-9]*", "is_null: false"},
        {"?(cdc|dml|change)@(op|operation|optype|action|changetype)",
         "@(i|u|d|c|r|insert|update|delete|create|read|upsert)", "in: [D, delete]"},
    };
    for (size_t i = 0; i < COUNT_OF(MARKERS) && !inferred->deleted_field; i++) {
        size_t field = find_matching_field(sample, MARKERS[i].names, 0);
        if (field == NO_COLUMN || !do_all_values_match(sample, field, MARKERS[i].values))
            continue;
        inferred->deleted_field = sample->schemas.row->fields[field].name;
        inferred->deleted_test =
            sample->schemas.row->fields[field].type.kind == TYPE_BOOL ? "in: [true]" : MARKERS[i].test;
    }
}

static bool is_delete(const InferredConfig *inferred, Sample *sample, const Change *row) {
    const char *marker =
        inferred->deleted_field
            ? format_field(&sample->arena, row, row_schema_find_field(row->row_schema, inferred->deleted_field))
            : nullptr;
    return marker && (strstr(inferred->deleted_test, "is_null") ||
                      name_list_contains(DELETE_MARKER_VALUES, COUNT_OF(DELETE_MARKER_VALUES), marker));
}

/* Whether every non-empty value of `field` parses as a date. */
static bool are_all_dates_valid(const Sample *sample, size_t field, const ParseOptions *parse_options) {
    for (size_t i = 0; i < sample->row_count; i++) {
        Value value = sample->rows[i].row.values[field];
        Instant instant;
        Error cause;
        if (value.size > 0 &&
            (!value_to_instant(sample->schemas.row->fields[field].type, value, parse_options, &instant, &cause) ||
             (parse_options->epoch_per_second && instant && (instant < MIN_EPOCH_TIME || instant > MAX_EPOCH_TIME))))
            return false;
    }
    return true;
}

static bool infer_date_format(InferredConfig *inferred, Sample *sample, size_t field) {
    static const char *const UNITS[] = {"seconds", "milliseconds", "microseconds", "nanoseconds"};
    static const char *const TIME_FORMATS[] = {"", " HH24:MI:SS", " HH24:MI", " HH24:MI:SS.US", " HH12:MI:SS AM"};
    Type type = sample->schemas.row->fields[field].type;
    if (type_is_date_or_timestamp(type))
        return true;
    if (!sample->row_count || (!type_is_integer(type) && (type.kind != TYPE_TEXT || type.is_array)))
        return false;
    if (!type_is_integer(type) && are_all_dates_valid(sample, field, &(ParseOptions){}))
        return true;
    int64_t per_second = 1;
    for (size_t i = 0; i < COUNT_OF(UNITS) && !inferred->date_unit; i++, per_second *= 1000)
        if (are_all_dates_valid(sample, field, &(ParseOptions){.epoch_per_second = per_second}))
            inferred->date_unit = UNITS[i];
    for (size_t i = 0; i < COUNT_OF(TIME_FORMATS) && !inferred->date_unit && !inferred->date_format; i++) {
        const char *month_first = arena_printf(&sample->arena, "MM/DD/YYYY%s", TIME_FORMATS[i]);
        const char *day_first = arena_printf(&sample->arena, "DD/MM/YYYY%s", TIME_FORMATS[i]);
        bool is_month_first = are_all_dates_valid(sample, field, &(ParseOptions){.date_format = month_first});
        bool is_day_first = are_all_dates_valid(sample, field, &(ParseOptions){.date_format = day_first});
        inferred->date_format = is_month_first ? month_first : is_day_first ? day_first : nullptr;
        if (is_month_first && is_day_first)
            inferred->date_warning = "Its values do not show whether the month or the day comes first.";
    }
    return inferred->date_unit || inferred->date_format;
}

void infer_updated_at(InferredConfig *inferred, Sample *sample) {
    static const char *const NAMES[] = {"*@(updat|modif)*", "*@(chang|lastupd|sourcets)*",
                                        "@(effective*|eventt*|asof*|timestamp|ts)"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        for (size_t field = 0; (field = find_matching_field(sample, NAMES[i], field)) != NO_COLUMN; field++) {
            if (sample->schemas.row->fields[field].is_connector_metadata)
                continue;
            size_t dated_count = 0, undated_count = 0;
            for (const SampleRow *row = sample->rows; row < sample->rows + sample->row_count; row++) {
                dated_count += row->row.values[field].size > 0;
                undated_count += row->row.values[field].size <= 0 && !is_delete(inferred, sample, &row->row);
            }
            if ((!dated_count && !type_is_date_or_timestamp(sample->schemas.row->fields[field].type)) ||
                !infer_date_format(inferred, sample, field))
                continue;
            inferred->date_field = sample->schemas.row->fields[field].name;
            if (undated_count)
                inferred->date_warning = "Some rows have no value in it, and would be rejected.";
            return;
        }
    }
}

void infer_file_date(InferredConfig *inferred, Sample *sample) {
    static const char *const FORMATS[] = {"YYYYMMDDHH24MISS", "YYYYMMDD_HH24MISS", "YYYYMMDD",
                                          "YYYY-MM-DD",       "YYYY_MM_DD",        "YYYY/MM/DD"};
    DimensionConfig dimension = *sample->request.dimension;
    if (inferred->date_field || !strpbrk(dimension.file, "*?["))
        return;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        ListedFile *files;
        size_t count;
        Error ignored;
        dimension.file_date = FORMATS[i];
        /* A format with a time also matches a date alone. */
        if (file_list_find(sample->request.config, &dimension, &sample->arena, &files, &count, &ignored) &&
            (!strstr(FORMATS[i], "HH") || files[0].local_date % DAY || files[count - 1].local_date % DAY)) {
            inferred->file_date = FORMATS[i];
            return;
        }
    }
}
