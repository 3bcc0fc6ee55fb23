#include "base/time/zone_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/time/calendar.h"

constexpr size_t MAX_FILE_BYTES = 1 << 16;
constexpr ptrdiff_t HEADER_BYTES = 44;
constexpr size_t TYPE_RECORD_BYTES = 6;
constexpr int64_t EPOCH_WEEKDAY = 4; /* 1970-01-01 was a Thursday; Sunday is 0 */

/* The six counts of a TZif header, in file order. */
typedef enum {
    COUNT_UT_FLAGS,
    COUNT_STANDARD_FLAGS,
    COUNT_LEAP_SECONDS,
    COUNT_TRANSITIONS,
    COUNT_TYPES,
    COUNT_NAME_BYTES
} HeaderCount;

/* Some files start with a transition at the Big Bang, which is outside the range of Instant. */
constexpr int64_t MAX_TRANSITION_SECONDS = INT64_C(1) << 40;

typedef struct {
    Arena *arena;
    Zone *zone;
    Instant last_transition; /* including transitions that did not change the offset */
} ZoneBuilder;

/* The day of a yearly transition, and its time in the offset that applies before it. */
typedef struct {
    char form; /* M: a weekday of a month; J: a 1-based day of the year, not counting 29 February; otherwise a 0-based
                  day */
    int64_t month, week, day, time;
} TransitionRule;

static void add_transition(ZoneBuilder *builder, Instant start, int64_t offset) {
    Zone *zone = builder->zone;
    if (start < builder->last_transition)
        return;
    builder->last_transition = start;
    if (zone->count && zone->periods[zone->count - 1].start == start)
        zone->count--;
    if (!zone->count || zone->periods[zone->count - 1].offset != offset)
        arena_append(builder->arena, zone->periods, zone->count, (ZonePeriod){start, offset});
}

static bool read_character(char **text, char expected) {
    bool found = **text == expected;
    *text += found;
    return found;
}

static int64_t read_number(char **text) {
    return isdigit((unsigned char)**text) ? strtol(*text, text, 10) % 1000 : 0;
}

static bool read_abbreviation(char **text) {
    const char *start = *text;
    if (read_character(text, '<')) {
        *text += strcspn(*text, ">");
        return read_character(text, '>');
    }
    while (isalpha((unsigned char)**text))
        ++*text;
    return *text > start;
}

static int64_t read_time(char **text) {
    bool is_negative = !read_character(text, '+') && read_character(text, '-');
    int64_t time = read_number(text) * HOUR;
    if (read_character(text, ':'))
        time += read_number(text) * MINUTE;
    if (read_character(text, ':'))
        time += read_number(text) * SECOND;
    return is_negative ? -time : time;
}

static bool read_transition_rule(char **text, TransitionRule *rule) {
    if (!read_character(text, ','))
        return false;
    *rule = (TransitionRule){.form = **text, .month = 1};
    if (read_character(text, 'M')) {
        rule->month = read_number(text);
        rule->week = read_character(text, '.') ? read_number(text) : 0;
        if (!read_character(text, '.') || rule->month < 1 || rule->month > 12 || rule->week < 1 || rule->week > 5)
            return false;
    } else {
        read_character(text, 'J');
    }
    rule->day = read_number(text);
    rule->time = read_character(text, '/') ? read_time(text) : 2 * HOUR;
    return true;
}

static Instant get_transition_local_time(const TransitionRule *rule, int64_t year) {
    int64_t first_day = calendar_date_to_days((Date){year, rule->month, 1}), days = rule->day;
    if (rule->form == 'M') {
        days = ((rule->day - first_day - EPOCH_WEEKDAY) % 7 + 7) % 7 + 7 * (rule->week - 1);
        /* Week 5 means the last such weekday of the month. */
        days -= calendar_is_valid_date((Date){year, rule->month, days + 1}) ? 0 : 7;
    } else if (rule->form == 'J') {
        days -= days < 60 || !calendar_is_valid_date((Date){year, 2, 29});
    }
    return (first_day + days) * DAY + rule->time;
}

/* Expands the footer, a POSIX TZ value such as CET-1CEST,M3.5.0,M10.5.0/3. Its offsets are positive west of UTC. */
static bool add_yearly_rule(ZoneBuilder *builder, char *text, int64_t last_year) {
    if (!read_abbreviation(&text))
        return read_character(&text, '\n');
    int64_t standard_offset = -read_time(&text);
    if (!read_abbreviation(&text))
        return read_character(&text, '\n');
    int64_t daylight_offset = *text == ',' ? standard_offset + HOUR : -read_time(&text);
    TransitionRule start_rule, end_rule;
    if (!read_transition_rule(&text, &start_rule) || !read_transition_rule(&text, &end_rule))
        return false;
    for (int64_t year = builder->last_transition < 0 ? 1970
                                                     : calendar_days_to_date(builder->last_transition / DAY).year;
         year <= last_year; year++) {
        Instant begin = get_transition_local_time(&start_rule, year) - standard_offset,
                end = get_transition_local_time(&end_rule, year) - daylight_offset;
        add_transition(builder, begin < end ? begin : end, begin < end ? daylight_offset : standard_offset);
        add_transition(builder, begin < end ? end : begin, begin < end ? standard_offset : daylight_offset);
    }
    return read_character(&text, '\n');
}

static size_t get_header_count(const uint8_t *header, HeaderCount index) {
    return (uint32_t)load_int32(header + 20 + 4 * (size_t)index);
}

/* Returns the end of the data block that starts at `header`, or nullptr if the block is invalid or truncated. */
static uint8_t *find_block_end(uint8_t *header, const uint8_t *end, size_t time_size) {
    if (!header || end - header < HEADER_BYTES || memcmp(header, "TZif", 4) != 0)
        return nullptr;
    uint64_t size = (uint64_t)HEADER_BYTES + (uint64_t)get_header_count(header, COUNT_TRANSITIONS) * (time_size + 1) +
                    (uint64_t)get_header_count(header, COUNT_TYPES) * TYPE_RECORD_BYTES +
                    get_header_count(header, COUNT_NAME_BYTES) +
                    (uint64_t)get_header_count(header, COUNT_LEAP_SECONDS) * (time_size + 4) +
                    get_header_count(header, COUNT_STANDARD_FLAGS) + get_header_count(header, COUNT_UT_FLAGS);
    return size <= (uint64_t)(end - header) ? header + size : nullptr;
}

/* Skips the first data block, which has 32-bit times. The byte at `end` must be NUL. */
static bool parse_zone_file(ZoneBuilder *builder, uint8_t *file, const uint8_t *end, int64_t last_year) {
    uint8_t *header = find_block_end(file, end, 4), *footer = find_block_end(header, end, 8);
    if (!header || !footer || *footer != '\n' || !get_header_count(header, COUNT_TYPES))
        return false;
    size_t count = get_header_count(header, COUNT_TRANSITIONS);
    const uint8_t *times = header + HEADER_BYTES, *type_indexes = times + 8 * count, *types = type_indexes + count;
    add_transition(builder, INSTANT_NONE, load_int32(types) * SECOND);
    for (size_t i = 0; i < count; i++) {
        int64_t second = load_int64(times + 8 * i);
        if (type_indexes[i] >= get_header_count(header, COUNT_TYPES) || second > MAX_TRANSITION_SECONDS)
            return false;
        add_transition(builder, second < -MAX_TRANSITION_SECONDS ? INSTANT_NONE : second * SECOND,
                       load_int32(types + (size_t)type_indexes[i] * TYPE_RECORD_BYTES) * SECOND);
    }
    return add_yearly_rule(builder, (char *)footer + 1, last_year);
}

bool zone_file_read(Arena *arena, const char *path, int64_t last_year, Zone *zone, Error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(error, ERROR_CONFIG, "could not read %s: %s", path, strerror(errno));
    uint8_t *bytes = must_calloc(1, MAX_FILE_BYTES + 1);
    size_t size = fread(bytes, 1, MAX_FILE_BYTES, file);
    fclose(file);
    bool ok = parse_zone_file(&(ZoneBuilder){arena, zone, INSTANT_NONE}, bytes, bytes + size, last_year);
    free(bytes);
    if (ok)
        return true;
    error_set(error, ERROR_CONFIG, "%s is not a valid TZif time zone file", path);
    return fail_with_hint(error, "Reinstall the package tzdata.");
}
