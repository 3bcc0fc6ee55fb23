#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "codecs/file/file_reader.h"
#include "tests/unit/base/testing.h"

#define TEXT(literal) ((Bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

static void describe_row(Buffer *out, const Change *change) {
    for (size_t i = 0; i < change->row_schema->field_count; i++) {
        Value value = change->values[i];
        buffer_printf(out, " %s=", change->row_schema->fields[i].name);
        if (value.size >= 0)
            buffer_printf(out, "<%.*s>", value.size, (const char *)value.data);
        else
            buffer_add_text(out, value.size == SIZE_NULL ? "NULL" : strstr((const char *)value.data, "csv.encoding"));
    }
}

/* Appends one line for each row, and then any error that stopped reading. The header must contain "id". */
static void describe_file(Buffer *out, Bytes content, CsvOptions csv, const FixedWidthLayout *layout,
                          bool replaces_invalid_text) {
    char path[] = "/tmp/tidemark-csv-XXXXXX";
    int file = mkstemp(path);
    assert_int_equal(write(file, content.data, content.size), content.size);
    close(file);
    csv.expected = (const char *[]){"ID"};
    csv.expected_count = 1;
    DecoderOptions decoder_options = {.replaces_invalid_text = replaces_invalid_text};
    Error error;
    FileReader *reader = file_reader_open(path, &(FileOptions){&decoder_options, &csv, layout}, &error);
    unlink(path);
    Arena arena = {};
    Message message;
    Change change;
    FileReadResult result = FILE_FAILED;
    while (reader && file_read_has_row(result = file_reader_read_row(reader, &arena, &message, &change, &error))) {
        buffer_printf(out, "%lld:", (long long)message.offset);
        if (result == FILE_ROW)
            describe_row(out, &change);
        else
            buffer_printf(out, " [%.*s] %s", (int)message.value.size, (const char *)message.value.data, error.message);
        buffer_add_byte(out, '\n');
        arena_reset(&arena);
    }
    if (result == FILE_FAILED)
        buffer_printf(out, "failed: %s", error.message + (reader ? 0 : sizeof path + 1));
    else
        assert_true(file_reader_get_progress(reader) == 1);
    file_reader_close(reader);
    arena_free(&arena);
}

static void assert_reads(Bytes content, CsvOptions csv, const char *expected) {
    Buffer out = {};
    describe_file(&out, content, csv, nullptr, false);
    assert_string_equal(buffer_get_cstring(&out), expected);
    buffer_free(&out);
}

static void assert_cases(const char *const (*cases)[2], size_t count) {
    for (size_t i = 0; i < count; i++)
        assert_reads(bytes_from_cstring(cases[i][0]), (CsvOptions){}, cases[i][1]);
}

static void detects_common_dialects(void **) {
    static const char *const CASES[][2] = {
        {"id,v\n1,\n2,\"\"\n3, a \n", "2: id=<1> v=NULL\n3: id=<2> v=<>\n4: id=<3> v=< a >\n"},
        {"id,v\r\n1,\"a\r\n\r\n\"\"b\"\"\"\r\n2,5\" pipe", "2: id=<1> v=<a\r\n\r\n\"b\">\n5: id=<2> v=<5\" pipe>\n"},
        {"id;v\r1;a,b\r", "2: id=<1> v=<a,b>\n"},
        {"\xEF\xBB\xBF\"id\"\t\" v \"\n\t\"a\"\n", "2: id=NULL v=<a>\n"},
        {"sep=:\nid:v\n1:a\n", "3: id=<1> v=<a>\n"},
        {"\"Staff, as of today\n\nid|v||\n|||\n \n1|a||\n", "6: id=<1> v=<a>\n"},
        {"id, v\n1, \"a, b\" \n2, \n", "2: id=<1> v=<a, b>\n3: id=<2> v=NULL\n"},
        {",id,v\n,1,a,\n,id,v\n,2,b,\n", "2: id=<1> v=<a>\n4: id=<2> v=<b>\n"},
        {"id\n1\n", "2: id=<1>\n"},
        {"id,v", ""},
    };
    assert_cases(CASES, COUNT_OF(CASES));
    assert_reads(TEXT("id~v\nNULL~\"NULL\"\n"), (CsvOptions){.delimiter = '~', .null_text = "NULL"},
                 "2: id=NULL v=<NULL>\n");
}

static void distinguishes_invalid_rows_from_invalid_files(void **) {
    static const char *const CASES[][2] = {
        {"id,v\n1\n2,a,b\n3,c\n4,d,\n", "2: [1] the row has 1 field, but the header has 2\n"
                                        "3: [2,a,b] the row has 3 fields, but the header has 2\n4: id=<3> v=<c>\n"
                                        "5: [4,d,] the row has 3 fields, but the header has 2\n"},
        {",id\n0,1\n", "2: id=<1>\n"},
        {"id,,v\n1,a,b\n", "2: [1,a,b] column 2 has a value, but no name in the header\n"},
        {"id,v\n1,\"a\n2,b\"\n",
         "failed: lines 2 to 3 are one row with a quoted value, or separate rows that contain quotes"},
        {"id,v\n1,\"a \"b\" c\"\n2,d\n", "2: [1,\"a \"b\" c\"] a quoted field has an unescaped quote, or text after "
                                         "its closing quote\n3: id=<2> v=<d>\n"},
        {"id,v\n1,a\n2,\"b\n3,c\n", "2: id=<1> v=<a>\nfailed: line 3: a quote opens a field and is never closed"},
        {"id,v\n1,\"a\n2,\"b\"\n", "failed: line 2: a quote opens a field and is never closed"},
        {"", "failed: the file is empty"},
        {"key,v\n1,a\n", "failed: found no header row with the column \"ID\""},

        {"PK\x03\x04", "failed: the file is a zip archive or a workbook, not text or Avro"},
    };
    assert_cases(CASES, COUNT_OF(CASES));
}

static void quote_setting_resolves_ambiguous_quotes(void **) {
    Bytes multi_line = TEXT("id,v\n1,\"a\n2,b\"\n");
    assert_reads(multi_line, (CsvOptions){.quote = CSV_QUOTE_DOUBLE}, "2: id=<1> v=<a\n2,b>\n");
    assert_reads(multi_line, (CsvOptions){.quote = CSV_QUOTE_NONE}, "2: id=<1> v=<\"a>\n3: id=<2> v=<b\">\n");
    assert_reads(TEXT("id,v\n1,\"\"\n2,\"a,b\"\n"), (CsvOptions){.quote = CSV_QUOTE_NONE},
                 "2: id=<1> v=<\"\">\n3: [2,\"a,b\"] the row has 3 fields, but the header has 2\n");
    assert_reads(TEXT("id, v\n1, \"a \n"), (CsvOptions){.quote = CSV_QUOTE_NONE}, "2: id=<1> v=<\"a>\n");
}

static void backslash_escapes_are_decoded(void **) {
    static const char *const CASES[][2] = {
        {"id,v\n1,a\\,b\\\\\n2,\\t\\n\\Z\\q\n", "2: id=<1> v=<a,b\\>\n3: id=<2> v=<\t\n\x1aq>\n"},
        {"id,v\n1,\\N\n2,\"\\N\"\n3,\\\\N\n4,\"\"\n",
         "2: id=<1> v=NULL\n3: id=<2> v=<N>\n4: id=<3> v=<\\N>\n5: id=<4> v=<>\n"},
        {"id,v\n1,\"a\\\"b\"\"c,\"\n", "2: id=<1> v=<a\"b\"c,>\n"},
        {"id,v\n1,a\\\nb\n2,\"c\r\nd\"\n3,e\n", "2: id=<1> v=<a\nb>\n4: id=<2> v=<c\r\nd>\n6: id=<3> v=<e>\n"},
        {"id,v\n1,\"a\"b\n", "2: [1,\"a\"b] a quoted field has an unescaped quote, or text after its closing quote\n"},
        {"id,v\n1,\"a\\\"\n", "failed: line 2: a quote opens a field and is never closed"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_reads(bytes_from_cstring(CASES[i][0]), (CsvOptions){.has_backslash_escapes = true}, CASES[i][1]);
    assert_reads(TEXT("id\tv\n1\t\"a\\tb\n"), (CsvOptions){.quote = CSV_QUOTE_NONE, .has_backslash_escapes = true},
                 "2: id=<1> v=<\"a\tb>\n");
    assert_reads(TEXT("id,v\n1,\\N\n"), (CsvOptions){}, "2: id=<1> v=<\\N>\n");
}

static void escaped_nul_is_invalid_text(void **) {
    Bytes content = TEXT("id,v\n1,a\\0b\n");
    CsvOptions options = {.has_backslash_escapes = true};
    assert_reads(content, options, "2: id=<1> v=csv.encoding, such as windows-1252\n");
    Buffer out = {};
    describe_file(&out, content, options, nullptr, true);
    assert_string_equal(buffer_get_cstring(&out), "2: id=<1> v=<a\uFFFDb>\n");
    buffer_free(&out);
}

static void padding_is_ignored_in_rows_with_escapes(void **) {
    assert_reads(TEXT("id, v\n1, a b \n2 , a\\t b \n3, \"a, b\" \n4, \\N \n5, \\ a\\  \n"),
                 (CsvOptions){.has_backslash_escapes = true},
                 "2: id=<1> v=<a b>\n3: id=<2> v=<a\t b>\n4: id=<3> v=<a, b>\n5: id=<4> v=NULL\n6: id=<5> v=< a >\n");
}

static void invalid_byte_is_not_a_quote(void **) {
    assert_reads(TEXT("id, v\n1, \xFF\n2, a\\b\n"), (CsvOptions){.quote = CSV_QUOTE_NONE},
                 "2: id=<1> v=csv.encoding, such as windows-1252\n3: id=<2> v=<a\\b>\n");
}

static void converts_configured_and_bom_encodings(void **) {
    Bytes latin1_content = TEXT("id,v\n1,\xE9\n");
    assert_reads(latin1_content, (CsvOptions){}, "2: id=<1> v=csv.encoding, such as windows-1252\n");
    assert_reads(TEXT("id,v\n1,a\0b"), (CsvOptions){}, "2: id=<1> v=csv.encoding, such as windows-1252\n");
    assert_reads(latin1_content, (CsvOptions){.encoding = "windows-1252"}, "2: id=<1> v=<\xC3\xA9>\n");
    assert_reads(TEXT("\xFF\xFEi\0d\0\n\0\xE9\0\n\0\0\xD8\n\0z\0"), (CsvOptions){.encoding = "latin1"},
                 "2: id=<\xC3\xA9>\n3: id=csv.encoding, such as windows-1252\n4: id=<z>\n");
    Buffer out = {};
    describe_file(&out, latin1_content, (CsvOptions){}, nullptr, true);
    assert_string_equal(buffer_get_cstring(&out), "2: id=<1> v=<\xEF\xBF\xBD>\n");
    buffer_free(&out);
}

static void limits_the_row_size(void **) {
    Buffer file = {};
    buffer_add_text(&file, "id\n");
    memset(buffer_extend(&file, 17 << 20), 'x', 17 << 20);
    assert_reads((Bytes){file.data, file.size}, (CsvOptions){}, "failed: line 2: the row is longer than 16 MB");
    buffer_free(&file);
}

/* Returns the number of line breaks in the field. */
static int append_random_field(Buffer *file, Buffer *expected, uint64_t *seed) {
    static const char *const FRAGMENTS[] = {"a", "\xE2\x82\xAC", " ", "bcd", ",", "\"", "\n", "\r\n"};
    bool is_quoted = generate_random(seed) % 4 == 0;
    size_t count = generate_random(seed) % 6;
    int line_break_count = 0;
    buffer_add_text(file, is_quoted ? ",\"" : ",");
    buffer_add_text(expected, is_quoted || count ? "<" : "NULL");
    for (size_t i = 0; i < count; i++) {
        const char *fragment = FRAGMENTS[generate_random(seed) % (is_quoted ? 8 : 4)];
        buffer_add_text(file, fragment[0] == '"' ? "\"\"" : fragment);
        buffer_add_text(expected, fragment);
        line_break_count += strchr(fragment, '\n') != nullptr;
    }
    buffer_add_text(file, is_quoted ? "\"" : "");
    buffer_add_text(expected, is_quoted || count ? ">" : "");
    return line_break_count;
}

/* The file is large enough that rows, line terminators and UTF-8 sequences span the reader's chunks. */
static void random_rows_round_trip(void **) {
    uint64_t seed = 1;
    Buffer file = {}, expected = {};
    buffer_add_text(&file, "id,a,b\r\n");
    for (int line = 2; file.size < 3 << 20; line++) {
        buffer_printf(&file, "%d", line);
        buffer_printf(&expected, "%d: id=<%d> a=", line, line);
        line += append_random_field(&file, &expected, &seed);
        buffer_add_text(&expected, " b=");
        line += append_random_field(&file, &expected, &seed);
        buffer_add_text(&file, generate_random(&seed) % 4 ? "\r\n" : "\n");
        buffer_add_byte(&expected, '\n');
    }
    assert_reads((Bytes){file.data, file.size}, (CsvOptions){.quote = CSV_QUOTE_DOUBLE}, buffer_get_cstring(&expected));
    assert_reads((Bytes){file.data, file.size}, (CsvOptions){.encoding = "utf-8", .quote = CSV_QUOTE_DOUBLE},
                 buffer_get_cstring(&expected));
    buffer_free(&file);
    buffer_free(&expected);
}

static void reads_named_fields(void **) {
    CsvOptions csv = {.field_names = (const char *[]){"id", "v"}, .field_name_count = 2, .has_no_header = true};
    assert_reads(TEXT("\n1|a,b,c\r\n\xEF\xBB\xBF"
                      "2|\n3\n\x1A"),
                 csv, "2: id=<1> v=<a,b,c>\n3: id=<2> v=NULL\n4: [3] the row has 1 field, but csv.fields has 2\n");
    assert_reads(TEXT("1;\"a;b\";\n"), csv, "1: id=<1> v=<a;b>\n");
    assert_reads(TEXT("\n"), csv, "");
    CsvOptions with_comma = csv;
    with_comma.delimiter = ',';
    assert_reads(TEXT("1, \"a, b\"\n"), with_comma, "1: id=<1> v=<a, b>\n");
    assert_reads(TEXT("1|a,b\n"), csv,
                 "failed: more than one of the delimiters , ; | and tab gives the 2 fields of csv.fields");
    assert_reads(TEXT("1|a|b\n"), csv, "failed: none of the delimiters , ; | and tab gives the 2 fields of csv.fields");
    assert_reads(TEXT("ID,V\n1,a\n"), csv, "failed: line 1 has the names of csv.fields, but csv.header is false");
    csv.has_no_header = false;
    assert_reads(TEXT("No,Name\n1,a\nNo,Name\n"), csv, "2: id=<1> v=<a>\n");
}

static void reads_fixed_width_in_characters(void **) {
    FixedWidthField fields[] = {{"id", 0, 2}, {"v", 2, 4}};
    const struct {
        Bytes content;
        const char *encoding, *expected;
    } CASES[] = {
        {TEXT("1  a  rest\r\n\n2\n3 N\n"), nullptr, "1: id=<1> v=< a>\n3: id=<2> v=NULL\n4: id=<3> v=NULL\n"},
        {TEXT("é😀日本語é!\n1 abcdé\né ñ"), nullptr, "1: id=<é😀> v=<日本語é>\n2: id=<1> v=<abcd>\n3: id=<é> v=<ñ>\n"},
        {TEXT("\xE9 \xE9tat!\n"), "latin1", "1: id=<é> v=<état>\n"},
        {TEXT("\xE9 abcd\n"), nullptr, "1: [\xE9 abcd] the text has a NUL or is not in the file's encoding"},
        {TEXT("1 abcd2 efgh"), nullptr, "failed: the file has no line break"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Buffer out = {};
        describe_file(&out, CASES[i].content, (CsvOptions){.encoding = CASES[i].encoding, .null_text = "N"},
                      &(FixedWidthLayout){fields, COUNT_OF(fields)}, false);
        assert_contains(buffer_get_cstring(&out), CASES[i].expected);
        buffer_free(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_named_fields),
        cmocka_unit_test(reads_fixed_width_in_characters),
        cmocka_unit_test(detects_common_dialects),
        cmocka_unit_test(distinguishes_invalid_rows_from_invalid_files),
        cmocka_unit_test(converts_configured_and_bom_encodings),
        cmocka_unit_test(limits_the_row_size),
        cmocka_unit_test(quote_setting_resolves_ambiguous_quotes),
        cmocka_unit_test(backslash_escapes_are_decoded),
        cmocka_unit_test(escaped_nul_is_invalid_text),
        cmocka_unit_test(invalid_byte_is_not_a_quote),
        cmocka_unit_test(padding_is_ignored_in_rows_with_escapes),
        cmocka_unit_test(random_rows_round_trip),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
