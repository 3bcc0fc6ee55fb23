#include "base/core/text.h"

#include <ctype.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

/* Advances `offset` past one UTF-8 sequence, and returns its code point, or a negative number if it is invalid. */
static inline UChar32 read_code_point(const uint8_t *text, size_t *offset, size_t size) {
    UChar32 character;
    size_t index = *offset;
    U8_NEXT(text, index, size, character);
    *offset = index;
    return character;
}

/* Returns nonzero if any byte is outside 1 to 127: such a byte has its high bit set before or after subtracting 1. */
static inline uint64_t find_nul_or_non_ascii(uint64_t word) {
    return (word | (word - UINT64_C(0x0101010101010101))) & UINT64_C(0x8080808080808080);
}

/* Loads `size` bytes, padded with spaces to 8. */
static inline uint64_t load_word(const uint8_t *text, size_t size) {
    uint64_t word = UINT64_C(0x2020202020202020);
    memcpy(&word, text, size);
    return word;
}

/* The last load overlaps the previous one, which avoids a loop over the remaining bytes. */
static inline bool is_ascii_without_nul(const uint8_t *text, size_t size) {
    if (size < 4)
        return size == 0 || ((int8_t)text[0] > 0 && (int8_t)text[size / 2] > 0 && (int8_t)text[size - 1] > 0);
    if (size < 8)
        return !(find_nul_or_non_ascii(load_word(text, 4)) | find_nul_or_non_ascii(load_word(text + size - 4, 4)));
    uint64_t invalid_bits = find_nul_or_non_ascii(load_word(text + size - 8, 8));
    for (size_t offset = 0; offset + 8 < size; offset += 8)
        invalid_bits |= find_nul_or_non_ascii(load_word(text + offset, 8));
    return !invalid_bits;
}

bool text_is_valid_utf8_without_nul(const uint8_t *text, size_t size) {
    if (is_ascii_without_nul(text, size))
        return true;
    for (size_t offset = 0; offset < size;)
        if (read_code_point(text, &offset, size) <= 0)
            return false;
    return true;
}

void text_sanitize_utf8(Buffer *out, const uint8_t *text, size_t size) {
    for (size_t offset = 0, start = 0; offset < size; start = offset) {
        if (read_code_point(text, &offset, size) > 0)
            buffer_add(out, text + start, offset - start);
        else
            buffer_add_text(out, "\xEF\xBF\xBD");
    }
}

/* Whether the character could move a terminal's cursor, break a log line or reverse the text direction. */
static bool is_display_control(UChar32 character) {
    if (character >= ' ' && character <= '~')
        return false;
    return (U_GET_GC_MASK(character) & (U_GC_CC_MASK | U_GC_ZL_MASK | U_GC_ZP_MASK)) ||
           u_hasBinaryProperty(character, UCHAR_BIDI_CONTROL);
}

static void append_escape(Buffer *out, UChar32 character) {
    static const char CHARACTERS[] = "\b\f\n\r\t\"\\", ESCAPES[] = "bfnrt\"\\";
    const char *match = character < 0x80 ? memchr(CHARACTERS, character, sizeof CHARACTERS - 1) : nullptr;
    if (match)
        buffer_printf(out, "\\%c", ESCAPES[match - CHARACTERS]);
    else
        buffer_printf(out, "\\u%04x", (unsigned)character);
}

void text_append_escaped(Buffer *out, const void *text, size_t size) {
    const uint8_t *bytes = text;
    for (size_t offset = 0, start = 0; offset < size; start = offset) {
        UChar32 character = read_code_point(bytes, &offset, size);
        if (character < 0) {
            for (size_t i = start; i < offset; i++)
                buffer_printf(out, "\\x%02x", bytes[i]);
        } else if (is_display_control(character)) {
            append_escape(out, character);
        } else {
            buffer_add(out, bytes + start, offset - start);
        }
    }
}

void text_append_json_string(Buffer *out, const void *text, size_t size) {
    const uint8_t *bytes = text;
    buffer_add_byte(out, '"');
    for (size_t offset = 0; offset < size; offset++) {
        if (bytes[offset] < ' ' || bytes[offset] == '"' || bytes[offset] == '\\')
            append_escape(out, bytes[offset]);
        else
            buffer_add_byte(out, bytes[offset]);
    }
    buffer_add_byte(out, '"');
}

TruncatedText text_truncate_for_message(const void *text, size_t size) {
    constexpr size_t MAX_PREFIX_BYTES = 40;
    TruncatedText truncated = {};
    const uint8_t *bytes = text;
    size_t offset = 0;
    for (size_t start = 0; offset < size && offset < MAX_PREFIX_BYTES; start = offset) {
        if (read_code_point(bytes, &offset, size) > 0)
            memcpy(truncated.text + start, bytes + start, offset - start);
        else
            memset(truncated.text + start, '?', offset - start);
    }
    if (offset < size)
        memset(truncated.text + offset, '.', 3);
    return truncated;
}

constexpr size_t MAX_NAME_LENGTH = 64;

static size_t get_minimum(size_t first, size_t second) {
    return first < second ? first : second;
}

static bool is_equal_ignoring_case(char first, char second) {
    return tolower((unsigned char)first) == tolower((unsigned char)second);
}

/* The case-insensitive Damerau-Levenshtein distance: insertions, deletions, substitutions and adjacent transpositions.
 */
static size_t compute_edit_distance(const char *first, const char *second) {
    size_t first_length = strlen(first), second_length = strlen(second);
    if (first_length > MAX_NAME_LENGTH || second_length > MAX_NAME_LENGTH)
        return SIZE_MAX;
    uint8_t cost[MAX_NAME_LENGTH + 1][MAX_NAME_LENGTH + 1] = {};
    for (size_t i = 0; i <= first_length; i++) {
        for (size_t j = 0; j <= second_length; j++) {
            size_t distance = i + j;
            if (i && j)
                distance =
                    get_minimum(get_minimum(cost[i - 1][j], cost[i][j - 1]) + 1,
                                (size_t)cost[i - 1][j - 1] + !is_equal_ignoring_case(first[i - 1], second[j - 1]));
            if (i > 1 && j > 1 && is_equal_ignoring_case(first[i - 1], second[j - 2]) &&
                is_equal_ignoring_case(first[i - 2], second[j - 1]))
                distance = get_minimum(distance, (size_t)cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)distance;
        }
    }
    return cost[first_length][second_length];
}

const char *text_find_closest_match(const char *name, const char *const *candidates, size_t count) {
    const char *closest = nullptr;
    size_t distance_limit = (strlen(name) + 1) / 3 + 1;
    for (size_t i = 0; i < count; i++) {
        size_t distance = compute_edit_distance(name, candidates[i]);
        if (distance < distance_limit) {
            distance_limit = distance;
            closest = candidates[i];
        }
    }
    return closest;
}
