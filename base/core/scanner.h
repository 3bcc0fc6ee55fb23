/* A cursor over text that need not be NUL-terminated. Each `scan_` function advances the cursor only if the input
 * matches. Character classes are ASCII, and independent of the locale. */
#pragma once

#include <assert.h>

#include "base/core/buffer.h"

typedef struct {
    const char *next, *end;
} Scanner;

static inline bool ascii_is_digit(char character) {
    return character >= '0' && character <= '9';
}

static inline bool ascii_is_space(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static inline char ascii_to_lower(char character) {
    return (char)(character >= 'A' && character <= 'Z' ? character + ('a' - 'A') : character);
}

static inline bool ascii_is_letter(char character) {
    return ascii_to_lower(character) >= 'a' && ascii_to_lower(character) <= 'z';
}

static inline Scanner scanner_from_bytes(const void *text, size_t size) {
    const char *start = size ? text : "";
    return (Scanner){start, start + size};
}

static inline size_t scanner_count_remaining(Scanner input) {
    return (size_t)(input.end - input.next);
}

static inline bool scanner_is_at_end(const Scanner *input) {
    return input->next == input->end;
}

/* Returns the next character, or NUL at the end of the input. */
static inline char scanner_peek(const Scanner *input) {
    return (char)(scanner_is_at_end(input) ? '\0' : *input->next);
}

static inline bool scan_char(Scanner *input, char expected) {
    if (scanner_is_at_end(input) || *input->next != expected)
        return false;
    input->next++;
    return true;
}

/* Returns whether there was any whitespace. */
static inline bool skip_whitespace(Scanner *input) {
    const char *start = input->next;
    while (ascii_is_space(scanner_peek(input)))
        input->next++;
    return input->next > start;
}

static inline Scanner scanner_trim(Scanner input) {
    skip_whitespace(&input);
    while (!scanner_is_at_end(&input) && ascii_is_space(input.end[-1]))
        input.end--;
    return input;
}

/* Matches case-insensitively. `keyword` must be in lower case. */
static inline bool scan_keyword(Scanner *input, const char *keyword) {
    const char *next = input->next;
    for (; *keyword; keyword++, next++)
        if (next == input->end || ascii_to_lower(*next) != *keyword)
            return false;
    input->next = next;
    return true;
}

static inline bool scanner_equals_keyword(Scanner input, const char *keyword) {
    return scan_keyword(&input, keyword) && scanner_is_at_end(&input);
}

/* Consumes an optional sign, and returns whether it is a minus. */
static inline bool scan_minus(Scanner *input) {
    return !scan_char(input, '+') && scan_char(input, '-');
}

/* Returns the consumed digits; the range may be empty. */
static inline Scanner scan_digits(Scanner *input) {
    const char *start = input->next;
    while (ascii_is_digit(scanner_peek(input)))
        input->next++;
    return (Scanner){start, input->next};
}

static inline Scanner scan_letters(Scanner *input) {
    const char *start = input->next;
    while (ascii_is_letter(scanner_peek(input)))
        input->next++;
    return (Scanner){start, input->next};
}

/* Reads an unsigned decimal integer of `min_digits` to `max_digits` digits. */
static inline bool scan_number(Scanner *input, int min_digits, int max_digits, int64_t *number) {
    assert(max_digits <= 18); /* so that `sum` cannot overflow */
    int64_t sum = 0;
    int digit_count = 0;
    for (;
         digit_count < max_digits && input->next + digit_count < input->end && ascii_is_digit(input->next[digit_count]);
         digit_count++)
        sum = sum * 10 + (input->next[digit_count] - '0');
    if (digit_count < min_digits)
        return false;
    input->next += digit_count;
    *number = sum;
    return true;
}

/* Reads the digits after a decimal separator as millionths. Digits after the sixth are consumed and ignored. */
static inline bool scan_microseconds(Scanner *input, int64_t *microseconds) {
    Scanner digits = scan_digits(input);
    *microseconds = 0;
    for (size_t i = 0; i < 6; i++)
        *microseconds = *microseconds * 10 + (i < scanner_count_remaining(digits) ? digits.next[i] - '0' : 0);
    return !scanner_is_at_end(&digits);
}

/* Returns the value of one hexadecimal digit, or -1 if the next character is not one. */
static inline int scan_hex_digit(Scanner *input) {
    char character = ascii_to_lower(scanner_peek(input));
    if (!ascii_is_digit(character) && (character < 'a' || character > 'f'))
        return -1;
    input->next++;
    return ascii_is_digit(character) ? character - '0' : character - 'a' + 10;
}
