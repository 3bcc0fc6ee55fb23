#include "codecs/file/csv_header.h"

#include <strings.h>

#include "base/core/scanner.h"
#include "base/core/text.h"

constexpr int MAX_TITLE_LINES = 100;
constexpr size_t MAX_HEADER_BYTES = 1 << 20; /* including the title lines */

static const char COMMON_DELIMITERS[] = ",;\t|";

/* One line, split with one dialect. */
typedef struct {
    size_t offset;
    int64_t line;
    CsvDialect dialect;
    size_t match_count; /* of the expected names */
    size_t name_count;  /* of non-empty names */
} HeaderCandidate;

static Bytes trim_whitespace(Bytes text) {
    Scanner name = scanner_trim(scanner_from_bytes(text.data, text.size));
    return (Bytes){(const uint8_t *)name.next, scanner_count_remaining(name)};
}

static bool has_name(const CsvRow *row, const char *name) {
    size_t size = strlen(name);
    for (size_t i = 0; i < row->count; i++)
        if (row->fields[i].text.size == size && strncasecmp((const char *)row->fields[i].text.data, name, size) == 0)
            return true;
    return false;
}

static bool read_names(CsvSplitter *splitter, const HeaderCandidate *candidate, Arena *arena) {
    CsvRow *row = &splitter->row;
    Error ignored; /* a title line need not be valid CSV */
    csv_splitter_set_dialect(splitter, candidate->dialect);
    if (!csv_split_row(splitter, candidate->offset, arena, &ignored) || row->has_unescaped_quote ||
        row->count > MAX_FILE_COLUMNS)
        return false;
    for (size_t i = 0; i < row->count; i++)
        row->fields[i].text = trim_whitespace(row->fields[i].text);
    return true;
}

/* As in COPY, spaces are part of a value, unless every delimiter in the header is adjacent to a space. */
static bool is_padded(Bytes line, char delimiter) {
    size_t count = 0;
    for (size_t i = 0; delimiter != ' ' && i + 1 < line.size; i++) {
        if (line.data[i] != (uint8_t)delimiter)
            continue;
        if (line.data[i + 1] != ' ' && (i == 0 || line.data[i - 1] != ' '))
            return false;
        count++;
    }
    return count > 0;
}

/* Replaces `best` if `candidate` has more of the expected names, or as many of those and more names in total. */
static void score_header_candidate(CsvSplitter *splitter, const CsvOptions *options, HeaderCandidate candidate,
                                   HeaderCandidate *best) {
    Arena arena = {};
    if (read_names(splitter, &candidate, &arena)) {
        for (size_t i = 0; i < options->expected_count; i++)
            candidate.match_count += has_name(&splitter->row, options->expected[i]);
        for (size_t i = 0; i < splitter->row.count; i++)
            candidate.name_count += splitter->row.fields[i].text.size > 0;
    }
    arena_free(&arena);
    bool has_more_names = candidate.name_count > best->name_count &&
                          (candidate.line == best->line || candidate.name_count > 1 || !best->name_count);
    if (candidate.match_count > best->match_count || (candidate.match_count == best->match_count && has_more_names))
        *best = candidate;
}

/* Returns the delimiter that Excel's first line declares, as in sep=; or "sep=;". Returns NUL for any other line. */
static char parse_declared_delimiter(Bytes line) {
    Scanner input = scanner_from_bytes(line.data, line.size);
    bool is_quoted = scan_char(&input, '"');
    return (char)(scan_keyword(&input, "sep=") && scanner_count_remaining(input) == 1U + is_quoted && *input.next != '"'
                      ? *input.next
                      : '\0');
}

static bool is_header(const HeaderCandidate *candidate, const CsvOptions *options) {
    return options->expected_count ? candidate->match_count == options->expected_count : candidate->name_count > 1;
}

static bool search_header(CsvSplitter *splitter, const CsvOptions *options, HeaderCandidate *best, Error *error) {
    char fixed_delimiter[] = {options->delimiter, '\0'};
    size_t offset = 0;
    for (int64_t line_number = 1; line_number <= MAX_TITLE_LINES && !is_header(best, options); line_number++) {
        TextLine line;
        if (!text_input_read_line(splitter->input, offset, MAX_HEADER_BYTES, &line, error))
            return false;
        if (line.next == offset || line.end > MAX_HEADER_BYTES)
            break;
        char declared = parse_declared_delimiter((Bytes){splitter->input->text.data + offset, line.end - offset});
        if (declared && !fixed_delimiter[0])
            fixed_delimiter[0] = declared;
        for (const char *delimiter = fixed_delimiter[0] ? fixed_delimiter : COMMON_DELIMITERS; !declared && *delimiter;
             delimiter++) {
            bool has_padding = is_padded((Bytes){splitter->input->text.data + offset, line.end - offset}, *delimiter);
            CsvDialect dialect = {*delimiter, has_padding, MAX_HEADER_BYTES - offset, options->quote,
                                  options->has_backslash_escapes};
            score_header_candidate(splitter, options,
                                   (HeaderCandidate){.offset = offset, .line = line_number, .dialect = dialect}, best);
        }
        offset = line.next;
    }
    return true;
}

static bool report_missing_column(const CsvSplitter *splitter, const CsvOptions *options, int64_t line, Error *error) {
    const CsvRow *row = &splitter->row;
    const char *missing = "";
    for (size_t i = options->expected_count; i-- > 0;)
        if (!has_name(row, options->expected[i]))
            missing = options->expected[i];
    error_set(error, ERROR_FATAL, "found no header row with the column \"%s\"", missing);
    Buffer names = {};
    for (size_t i = 0; i < row->count && names.size < sizeof error->hint / 2; i++)
        buffer_printf(&names, "%s\"%s\"", i ? ", " : "",
                      text_truncate_for_message(row->fields[i].text.data, row->fields[i].text.size).text);
    error_set_hint(error,
                   "The closest match is line %lld, with %s. Check key, updated_at, csv.delimiter and csv.encoding. "
                   "For a file without a header, set `csv: {header: false, fields: [...]}`, `fixed_width` or "
                   "`serialization: json`.",
                   (long long)line, buffer_get_cstring(&names));
    buffer_free(&names);
    return false;
}

bool csv_find_header(CsvSplitter *splitter, const CsvOptions *options, Arena *arena, int64_t *line, Error *error) {
    HeaderCandidate best = {};
    if (!search_header(splitter, options, &best, error))
        return false;
    if (!best.name_count || !read_names(splitter, &best, arena)) {
        error_set(error, ERROR_FATAL, "%s", splitter->input->text.size ? "found no header row" : "the file is empty");
        return fail_with_hint(error, "One of the first %d lines must name the columns. The limit is %d columns.",
                              MAX_TITLE_LINES, MAX_FILE_COLUMNS);
    }
    if (best.match_count < options->expected_count)
        return report_missing_column(splitter, options, best.line, error);
    splitter->dialect.max_row_bytes = MAX_ROW_BYTES;
    *line = best.line;
    return true;
}

/* A trailing delimiter adds an empty field. */
static bool has_field_count(CsvSplitter *splitter, const HeaderCandidate *candidate, size_t count) {
    Arena arena = {};
    const CsvRow *row = &splitter->row;
    bool matches = read_names(splitter, candidate, &arena) &&
                   (row->count == count || (count > 1 && row->count == count + 1 && !row->fields[count].text.size));
    arena_free(&arena);
    return matches;
}

/* Leaves the delimiter unset if the file has only blank lines. */
static bool detect_delimiter(CsvSplitter *splitter, const CsvOptions *options, CsvDialect *dialect, Error *error) {
    size_t match_count = 0, offset = 0;
    bool has_text = false;
    for (int line_number = 1; line_number <= MAX_TITLE_LINES && !match_count; line_number++) {
        TextLine line;
        if (!text_input_read_line(splitter->input, offset, offset + MAX_ROW_BYTES, &line, error))
            return false;
        if (line.next == offset || offset > MAX_HEADER_BYTES)
            break;
        has_text |= !text_input_is_blank((Bytes){splitter->input->text.data + offset, line.end - offset});
        for (const char *delimiter = COMMON_DELIMITERS; *delimiter; delimiter++) {
            HeaderCandidate candidate = {.offset = offset, .dialect = *dialect};
            candidate.dialect.delimiter = *delimiter;
            if (has_field_count(splitter, &candidate, options->field_name_count) && !match_count++)
                dialect->delimiter = *delimiter;
        }
        offset = line.next;
    }
    if (match_count == 1 || !has_text)
        return true;
    error_set(error, ERROR_FATAL, "%s of the delimiters , ; | and tab gives the %zu fields of csv.fields",
              match_count ? "more than one" : "none", options->field_name_count);
    return fail_with_hint(error, "Set csv.delimiter, and list every field of the file in csv.fields.");
}

/* Stricter than is_padded, because a row's values can have spaces of their own at either end. */
static bool has_space_after_each_delimiter(Bytes line, char delimiter) {
    size_t count = 0;
    for (size_t i = 0; delimiter != ' ' && i + 2 < line.size; i++) {
        if (line.data[i] != (uint8_t)delimiter)
            continue;
        if (line.data[i + 1] != ' ' || line.data[i + 2] == ' ')
            return false;
        count++;
    }
    return count > 1;
}

bool csv_find_dialect(CsvSplitter *splitter, const CsvOptions *options, Error *error) {
    CsvDialect dialect = {options->delimiter, false, MAX_ROW_BYTES, options->quote, options->has_backslash_escapes};
    if (!dialect.delimiter && options->field_name_count > 1 && !detect_delimiter(splitter, options, &dialect, error))
        return false;
    if (!dialect.delimiter)
        dialect.delimiter = *COMMON_DELIMITERS;
    TextLine line;
    if (!text_input_read_line(splitter->input, 0, MAX_ROW_BYTES, &line, error))
        return false;
    dialect.is_padded =
        has_space_after_each_delimiter((Bytes){splitter->input->text.data, line.end}, dialect.delimiter);
    csv_splitter_set_dialect(splitter, dialect);
    splitter->row.next = 0;
    return true;
}
