#include "base/value/interval.h"

#include <stdckdint.h>

#include "base/time/calendar.h"
#include "base/value/binary.h"

/* The three independent components of PostgreSQL's interval. */
typedef enum { FIELD_MICROSECONDS, FIELD_DAYS, FIELD_MONTHS, FIELD_COUNT } IntervalField;

typedef struct {
    const char *name, *abbreviation;
    char iso_designator; /* upper case if it follows the T */
    IntervalField field;
    int64_t multiplier; /* the size of the unit, counted in `field` */
} IntervalUnit;

static const IntervalUnit UNITS[] = {
    {"year", "yr", 'y', FIELD_MONTHS, 12},
    {"month", "mon", 'm', FIELD_MONTHS, 1},
    {"week", "wk", 'w', FIELD_DAYS, 7},
    {"day", "d", 'd', FIELD_DAYS, 1},
    {"hour", "hr", 'H', FIELD_MICROSECONDS, HOUR},
    {"minute", "min", 'M', FIELD_MICROSECONDS, MINUTE},
    {"second", "sec", 'S', FIELD_MICROSECONDS, SECOND},
};

void interval_print(Buffer *out, Value value) {
    static const char *const UNIT_NAMES[] = {"year", "mon", "day"};
    int64_t microseconds = load_int64(value.data);
    int32_t months = load_int32(value.data + 12);
    int32_t counts[] = {months / 12, months % 12, load_int32(value.data + 8)};
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (!counts[i])
            continue;
        buffer_printf(out, "%s%d %s%s", counts[i] < 0 && *separator ? " " : separator, counts[i], UNIT_NAMES[i],
                      counts[i] == 1 ? "" : "s");
        separator = counts[i] < 0 ? " +" : " ";
    }
    if (*separator && !microseconds)
        return;
    ShortString clock;
    buffer_add_text(out, microseconds >= 0 ? separator : *separator ? " -" : "-");
    buffer_add(out, clock.text,
               calendar_print_clock(clock.text, microseconds < 0 ? -(uint64_t)microseconds : (uint64_t)microseconds));
}

/* Reads an unsigned decimal number as millionths. Any further digits must be zeros. */
static bool scan_amount(Scanner *input, __int128 *amount) {
    int64_t integer_part, millionths = 0;
    if (!scan_number(input, 1, 18, &integer_part))
        return false;
    if (scan_char(input, '.')) {
        const char *start = input->next;
        if (!scan_microseconds(input, &millionths))
            return false;
        for (ptrdiff_t i = 6; i < input->next - start; i++)
            if (start[i] != '0')
                return false;
    }
    *amount = (__int128)integer_part * SECOND + millionths;
    return true;
}

/* Fails if the result has a fraction of a day or of a month, which has no exact length. */
static bool add_amount(__int128 *fields, const IntervalUnit *unit, __int128 amount) {
    __int128 integer_part = amount / SECOND * unit->multiplier, fraction = amount % SECOND * unit->multiplier;
    return fraction % SECOND == 0 &&
           !ckd_add(&fields[unit->field], fields[unit->field], integer_part + fraction / SECOND);
}

static bool parse_iso_8601(Scanner input, __int128 *fields) {
    bool is_in_time_part = false;
    do {
        is_in_time_part = is_in_time_part || scan_keyword(&input, "t");
        int sign = scan_minus(&input) ? -1 : 1;
        __int128 amount;
        if (!scan_amount(&input, &amount))
            return false;
        const IntervalUnit *unit = nullptr;
        for (size_t i = 0; i < COUNT_OF(UNITS); i++)
            if (ascii_to_lower(UNITS[i].iso_designator) == ascii_to_lower(scanner_peek(&input)) &&
                (UNITS[i].iso_designator <= 'Z') == is_in_time_part)
                unit = &UNITS[i];
        if (!unit || !add_amount(fields, unit, sign * amount))
            return false;
        input.next++;
    } while (!scanner_is_at_end(&input));
    return true;
}

static const IntervalUnit *scan_unit(Scanner *input) {
    skip_whitespace(input);
    Scanner name = scan_letters(input);
    if (!scanner_is_at_end(&name) && ascii_to_lower(name.end[-1]) == 's')
        name.end--;
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (scanner_equals_keyword(name, UNITS[i].name) || scanner_equals_keyword(name, UNITS[i].abbreviation))
            return &UNITS[i];
    return nullptr;
}

/* Reads the MM[:SS[.ffffff]] that follows the hours and their colon. */
static bool scan_minutes(Scanner *input, __int128 *microseconds) {
    int64_t minutes;
    __int128 seconds = 0;
    if (!scan_number(input, 2, 2, &minutes) || (scan_char(input, ':') && !scan_amount(input, &seconds)))
        return false;
    *microseconds = (__int128)minutes * MINUTE + seconds;
    return minutes < 60 && seconds < MINUTE;
}

static bool parse_postgres_style(Scanner input, __int128 *fields) {
    do {
        int sign = scan_minus(&input) ? -1 : 1;
        __int128 amount, minutes_us;
        if (!scan_amount(&input, &amount))
            return false;
        if (scan_char(&input, ':')) {
            return amount % SECOND == 0 && scan_minutes(&input, &minutes_us) && scanner_is_at_end(&input) &&
                   !ckd_add(&fields[FIELD_MICROSECONDS], fields[FIELD_MICROSECONDS],
                            sign * (amount * 3600 + minutes_us));
        }
        const IntervalUnit *unit = scan_unit(&input);
        if (!unit || !add_amount(fields, unit, sign * amount))
            return false;
        skip_whitespace(&input);
    } while (!scanner_is_at_end(&input));
    return true;
}

bool interval_parse(Arena *arena, Scanner text, Value *result) {
    __int128 fields[FIELD_COUNT] = {};
    int sign = scan_keyword(&text, "-p") ? -1 : 1;
    int64_t microseconds;
    int32_t days, months;
    if (!(sign < 0 || scan_keyword(&text, "p") ? parse_iso_8601(text, fields) : parse_postgres_style(text, fields)) ||
        ckd_mul(&fields[FIELD_MICROSECONDS], fields[FIELD_MICROSECONDS], (__int128)sign))
        return false;
    if (ckd_add(&microseconds, fields[FIELD_MICROSECONDS], 0) || ckd_add(&days, fields[FIELD_DAYS] * sign, 0) ||
        ckd_add(&months, fields[FIELD_MONTHS] * sign, 0))
        return false;
    *result = value_from_interval(arena, months, days, microseconds);
    return true;
}
