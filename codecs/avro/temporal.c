#include "codecs/avro/temporal.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/time/calendar.h"
#include "codecs/avro/value.h"

/* Debezium's sentinels for PostgreSQL's infinities. In units finer than milliseconds, it sends INT64_MAX and INT64_MIN.
 */
constexpr int64_t DEBEZIUM_INFINITY_TIMESTAMP = 9223372036825200000;
constexpr int64_t DEBEZIUM_MINUS_INFINITY_TIMESTAMP = -9223372036832400000;
constexpr int64_t DEBEZIUM_INFINITY_DATE = 2146033979;
constexpr int64_t DEBEZIUM_MINUS_INFINITY_DATE = -2147472691;

constexpr size_t MAX_TEXT_BYTES = 100;
constexpr int64_t MAX_YEAR = 10'000'000; /* beyond every date type; prevents overflow */
constexpr int64_t MAX_OFFSET_SECONDS = 16 * 3600 - 1;
constexpr int64_t MYSQL_TIME_LIMIT_US = 839 * HOUR;

static Value make_range_error(Arena *arena, TypeKind kind) {
    return value_make_invalid(
        arena_printf(arena, "the value is outside the range of %s", type_get_name((Type){.kind = kind})));
}

static Value make_infinity(Arena *arena, TypeKind kind, bool is_positive) {
    return type_is_date_or_timestamp((Type){.kind = kind}) ? value_from_infinity(arena, is_positive ? 1 : -1, kind)
                                                           : make_range_error(arena, kind);
}

static Value make_date(Arena *arena, int64_t days) {
    return calendar_is_in_date_range(days) ? value_from_int4(arena, (int32_t)(days - POSTGRES_EPOCH_DAY))
                                           : make_range_error(arena, TYPE_DATE);
}

static Value make_timestamp(Arena *arena, TypeKind kind, __int128 microseconds) {
    return calendar_is_in_timestamp_range(microseconds)
               ? value_from_int8(arena, (int64_t)(microseconds - POSTGRES_EPOCH))
               : make_range_error(arena, kind);
}

static Value make_time(Arena *arena, TypeKind kind, __int128 microseconds, int64_t offset_seconds) {
    if (microseconds < 0 || microseconds > DAY)
        return make_range_error(arena, kind);
    return value_from_time(arena, (int64_t)microseconds, (int32_t)offset_seconds, kind);
}

static Value make_interval(Arena *arena, __int128 months, int64_t days, __int128 microseconds) {
    if (months != (int32_t)months || days != (int32_t)days || microseconds != (int64_t)microseconds)
        return make_range_error(arena, TYPE_INTERVAL);
    return value_from_interval(arena, (int32_t)months, (int32_t)days, (int64_t)microseconds);
}

Value temporal_from_number(Arena *arena, const AvroNode *node, int64_t number) {
    TypeKind kind = node->type.kind;
    if (node->decode_kind == DECODE_DATE) {
        if (node->has_infinity_sentinels &&
            (number == DEBEZIUM_INFINITY_DATE || number == DEBEZIUM_MINUS_INFINITY_DATE))
            return make_infinity(arena, kind, number > 0);
        return make_date(arena, number);
    }
    if (node->decode_kind == DECODE_TIMESTAMP && node->has_infinity_sentinels &&
        (number == DEBEZIUM_INFINITY_TIMESTAMP || number == DEBEZIUM_MINUS_INFINITY_TIMESTAMP || number == INT64_MAX ||
         number == INT64_MIN))
        return make_infinity(arena, kind, number > 0);
    int64_t microseconds;
    if (!ticks_to_microseconds(number, node->ticks_per_second, &microseconds))
        return make_range_error(arena, kind);
    if (node->decode_kind == DECODE_TIMESTAMP)
        return make_timestamp(arena, kind, microseconds);
    if (node->decode_kind != DECODE_TIME)
        return make_interval(arena, 0, 0, microseconds);
    /* MySQL's TIME spans ±838 hours. Whether that fits depends on the column, which value_convert checks. */
    return microseconds > -MYSQL_TIME_LIMIT_US && microseconds < MYSQL_TIME_LIMIT_US
               ? value_from_int8(arena, microseconds)
               : make_range_error(arena, kind);
}

Value temporal_from_duration(Arena *arena, const uint8_t duration[12]) {
    uint32_t parts[3];
    memcpy(parts, duration, sizeof parts);
    return make_interval(arena, le32toh(parts[0]), le32toh(parts[1]), (__int128)le32toh(parts[2]) * MILLISECOND);
}

static void truncate_to_microseconds(char *text) {
    char *point = strchr(text, '.');
    size_t digit_count = point ? strspn(point + 1, "0123456789") : 0;
    if (digit_count > 6)
        memmove(point + 7, point + 1 + digit_count, strlen(point + 1 + digit_count) + 1);
}

/* Converts to PostgreSQL's year notation: Java writes a + before years after 9999, and counts 1 BC as year 0. */
static const char *convert_java_year(Arena *arena, const char *text) {
    if (!isdigit((unsigned char)text[*text == '+' || *text == '-']))
        return text;
    char *suffix;
    long year = strtol(text, &suffix, 10);
    if (*suffix != '-' || year < INT32_MIN)
        return text;
    return year > 0 ? text + (*text == '+') : arena_printf(arena, "%04ld%s BC", 1 - year, suffix);
}

Value temporal_from_text(Arena *arena, TypeKind kind, Bytes text) {
    if (text.size > MAX_TEXT_BYTES)
        return make_range_error(arena, kind);
    char *copy = arena_strndup(arena, text.data, text.size);
    bool has_zone = kind == TYPE_TIMESTAMPTZ || kind == TYPE_TIMETZ;
    if (!has_zone && text.size && copy[text.size - 1] == 'Z')
        copy[text.size - 1] = '\0';
    truncate_to_microseconds(copy);
    Type type = {.kind = kind};
    return value_parse_or_invalidate(
        arena, bytes_from_cstring(type_is_date_or_timestamp(type) ? convert_java_year(arena, copy) : copy), type);
}

/* The projection slots of Debezium's structured dates, times and durations. */
typedef enum {
    PART_YEAR,
    PART_MONTH,
    PART_DAY,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_NANOS,
    PART_PICOS,
    PART_OFFSET,
    PART_SPECIAL_VALUE,
    PART_ZONE,
    PART_PRECISION,
    PART_COUNT
} TemporalPart;

const int8_t *temporal_compile_projection(Arena *arena, const AvroNode *record) {
    /* In the order of TemporalPart. A duration has the plural names. */
    static const char *const NAMES[2][PART_COUNT] = {
        {"year", "month", "day", "hour", "minute", "second", "nanos", "picoseconds", "offsetSeconds", "specialValue",
         "zoneId", "precision"},
        {"years", "months", "days", "hours", "minutes", "seconds", "nanos", "picoseconds", nullptr, "specialValue",
         nullptr, "precision"},
    };
    const int8_t *slots =
        avro_compile_projection(arena, record, NAMES[avro_find_field(record, "seconds") >= 0], PART_COUNT);
    return memchr(slots, NO_SLOT, record->count) ? nullptr : slots;
}

Value temporal_read_structured(Arena *arena, AvroCursor *cursor, const AvroNode *node) {
    ScalarField parts[PART_COUNT] = {};
    avro_read_projection(cursor, node, node->slots, parts);
    TypeKind kind = node->type.kind;
    if (parts[PART_SPECIAL_VALUE].is_present) {
        bool is_positive = bytes_equal_cstring(parts[PART_SPECIAL_VALUE].text, "POSITIVE_INFINITY");
        bool is_infinite = is_positive || bytes_equal_cstring(parts[PART_SPECIAL_VALUE].text, "NEGATIVE_INFINITY");
        return is_infinite ? make_infinity(arena, kind, is_positive) : make_range_error(arena, kind);
    }
    __int128 time_of_day_us = (__int128)parts[PART_HOUR].number * HOUR + (__int128)parts[PART_MINUTE].number * MINUTE +
                              (__int128)parts[PART_SECOND].number * SECOND + parts[PART_NANOS].number / 1000 +
                              parts[PART_PICOS].number / 1000000;
    if (kind == TYPE_INTERVAL)
        return make_interval(arena, (__int128)parts[PART_YEAR].number * 12 + parts[PART_MONTH].number,
                             parts[PART_DAY].number, time_of_day_us);
    int64_t offset_seconds = parts[PART_OFFSET].number;
    if (offset_seconds < -MAX_OFFSET_SECONDS || offset_seconds > MAX_OFFSET_SECONDS)
        return make_range_error(arena, kind);
    if (kind == TYPE_TIME || kind == TYPE_TIMETZ)
        return make_time(arena, kind, time_of_day_us, offset_seconds);
    Date date = {parts[PART_YEAR].number, parts[PART_MONTH].number, parts[PART_DAY].number};
    /* MySQL allows dates such as 0000-00-00. */
    if (date.year > MAX_YEAR || !calendar_is_valid_date(date))
        return value_make_invalid("the date does not exist");
    int64_t days = calendar_date_to_days(date);
    if (kind == TYPE_DATE)
        return make_date(arena, days);
    return make_timestamp(arena, kind, (__int128)days * DAY + time_of_day_us - (__int128)offset_seconds * SECOND);
}
