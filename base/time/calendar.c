#include "base/time/calendar.h"

#include <assert.h>

/* Years start in March here, so that a leap day is the last day of its year. YEAR_BIAS keeps year numbers positive. */
constexpr int64_t YEAR_BIAS = 400000;
constexpr int64_t EPOCH_DAY_NUMBER = YEAR_BIAS / 400 * DAYS_IN_400_YEARS + 719468; /* of 1970-01-01 */

static int64_t count_days_before_year(int64_t year) {
    return year * 365 + year / 4 - year / 100 + year / 400;
}

static int64_t count_days_before_month(int64_t months_since_march) {
    return (153 * months_since_march + 2) / 5;
}

int64_t calendar_date_to_days(Date date) {
    assert(date.year > -YEAR_BIAS && date.month >= 1 && date.month <= 12);
    int64_t year = date.year + YEAR_BIAS - (date.month < 3);
    return count_days_before_year(year) + count_days_before_month((date.month + 9) % 12) + date.day - 1 -
           EPOCH_DAY_NUMBER;
}

Date calendar_days_to_date(int64_t days) {
    int64_t cycles = instant_floor(days, DAYS_IN_400_YEARS) / DAYS_IN_400_YEARS;
    int64_t remainder = days - cycles * DAYS_IN_400_YEARS + EPOCH_DAY_NUMBER;
    int64_t year = remainder * 400 / DAYS_IN_400_YEARS + 1;
    while (count_days_before_year(year) > remainder)
        year--;
    remainder -= count_days_before_year(year);
    int64_t month = (5 * remainder + 2) / 153;
    return (Date){year - YEAR_BIAS + cycles * 400 + (month >= 10), (month + 2) % 12 + 1,
                  remainder - count_days_before_month(month) + 1};
}

bool calendar_is_valid_date(Date date) {
    static const int64_t MONTH_LENGTHS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (date.year <= -YEAR_BIAS || date.month < 1 || date.month > 12 || date.day < 1)
        return false;
    if (date.month == 2 && date.day == 29)
        return date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
    return date.day <= MONTH_LENGTHS[date.month - 1];
}

static char *write_text(char *out, const char *text) {
    while (*text)
        *out++ = *text++;
    return out;
}

static char *write_number(char *out, const char *prefix, uint64_t number, int min_digits) {
    out = write_text(out, prefix);
    int length = 1;
    for (uint64_t remainder = number; remainder >= 10; remainder /= 10)
        length++;
    if (length < min_digits)
        length = min_digits;
    for (int i = length - 1; i >= 0; i--, number /= 10)
        out[i] = (char)('0' + number % 10);
    return out + length;
}

static char *write_date(char *out, Date date) {
    out = write_number(out, "", (uint64_t)(date.year > 0 ? date.year : 1 - date.year), 4);
    out = write_number(out, "-", (uint64_t)date.month, 2);
    return write_number(out, "-", (uint64_t)date.day, 2);
}

size_t calendar_print_date(char *out, int64_t days) {
    Date date = calendar_days_to_date(days);
    return (size_t)(write_text(write_date(out, date), date.year > 0 ? "" : " BC") - out);
}

size_t calendar_print_clock(char *out, uint64_t microseconds) {
    char *end = write_number(out, "", microseconds / HOUR, 2);
    end = write_number(end, ":", microseconds / MINUTE % 60, 2);
    end = write_number(end, ":", microseconds / SECOND % 60, 2);
    uint64_t fraction = microseconds % SECOND;
    int min_digits = 6;
    for (; fraction && fraction % 10 == 0; min_digits--)
        fraction /= 10;
    return (size_t)((fraction ? write_number(end, ".", fraction, min_digits) : end) - out);
}

size_t calendar_print_timestamp(char *out, WideInstant local_time, const char *zone_suffix) {
    int64_t days = (int64_t)(local_time / DAY) - (local_time % DAY < 0);
    Date date = calendar_days_to_date(days);
    char *end = write_text(write_date(out, date), " ");
    end += calendar_print_clock(end, (uint64_t)(local_time - (WideInstant)days * DAY));
    return (size_t)(write_text(write_text(end, zone_suffix), date.year > 0 ? "" : " BC") - out);
}
