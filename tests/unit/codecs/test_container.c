#include "tests/unit/codecs/fixture.h"

#include "codecs/file/container.h"

#define SYNC " x000102030405060708090a0b0c0d0e0f "
#define SCHEMA "'{\"type\":\"record\",\"name\":\"R\",\"fields\":[{\"name\":\"v\",\"type\":\"string\"}]}'"
#define HEADER(codec) "x4f626a01 2 'avro.schema' " SCHEMA " 'avro.codec' '" codec "' 0" SYNC
/* Each of these blocks contains the records "a" and "b". */
#define UNCOMPRESSED "2 b02610262" SYNC
#define DEFLATED "2 b634a644a0200" SYNC
#define SNAPPY(checksum) "2 b040c02610262" checksum SYNC
#define XZ                                                                                                             \
    "2 bfd377a585a000004e6d6b4460200210116000000742fe5a3010003026102620059dee0d17390ee7b00011c046f2c9cc1"              \
    "1fb6f37d010000000004595a" SYNC
#define BZIP2 "2 b425a6839314159265359cdd2740c000000410010003000200030cc0c7a827177245385090cdd2740c0" SYNC
#define ZSTANDARD "2 b28b52ffd200421000002610262" SYNC

/* Returns the rows, each followed by a comma, and then the error message, if any. */
static const char *read_all_records(DecoderFixture *fixture, Bytes contents) {
    FILE *file = fmemopen((void *)contents.data, contents.size, "r");
    AvroContainer *container = container_open(file, &fixture->options, &fixture->error);
    const char *rows = "";
    FileReadResult result = FILE_FAILED;
    for (int64_t record_number = 1; container; record_number++) {
        result =
            container_read_record(container, &fixture->arena, &fixture->message, &fixture->change, &fixture->error);
        if (result != FILE_ROW)
            break;
        assert_int_equal(fixture->message.offset, record_number);
        assert_int_equal(fixture->message.value.size, 2);
        rows = arena_printf(&fixture->arena, "%s%s,", rows, fixture_format_row(fixture));
    }
    container_close(container);
    fclose(file);
    assert_int_equal(fixture->error.kind, result == FILE_END ? ERROR_NONE : ERROR_FATAL);
    return arena_printf(&fixture->arena, "%s%s", rows, fixture->error.message);
}

static void reads_each_codec_and_stops_at_corrupt_data(void **) {
    static const char *const CASES[][2] = {
        {HEADER("null"), ""},
        {HEADER("null") UNCOMPRESSED "0 b" SYNC UNCOMPRESSED, "a,b,a,b,"},
        {"x4f626a01 -1 0 'avro.schema' " SCHEMA " 0" SYNC UNCOMPRESSED, "a,b,"},
        {HEADER("deflate") DEFLATED DEFLATED, "a,b,a,b,"},
        {HEADER("snappy") SNAPPY("53d2d476"), "a,b,"},
        {HEADER("zstandard") ZSTANDARD ZSTANDARD, "a,b,a,b,"},
        {HEADER("xz") XZ XZ, "a,b,a,b,"},
        {HEADER("bzip2") BZIP2 BZIP2, "a,b,a,b,"},
        {HEADER("bzip2") "2 b425a6839" SYNC, "the block after record 0: the compressed data is corrupt"},
        {HEADER("lzo"), "the Avro header: codec \"lzo\" is not supported"},
        {"x4f626a01 0" SYNC, "the Avro header: avro.schema is missing"},
        {HEADER("null") UNCOMPRESSED "2 b02610262 x00", "a,b,the block after record 2: the file ends early"},
        {HEADER("null") "2 b02610262 x01" SYNC,
         "the block after record 0: the sync marker does not match the header's"},
        {HEADER("null") "3 b02610262" SYNC, "a,b,record 3 is corrupt: field \"v\": the data ends early"},
        {HEADER("null") "1 b02610262" SYNC, "a,bytes are left in the block that ends with record 1"},
        {HEADER("null") "1 -5", "the block after record 0: the declared size is -5 bytes, and the limit is 128 MiB"},
        {HEADER("snappy") SNAPPY("00000000"), "the block after record 0: the checksum does not match"},
        {HEADER("snappy") "1 bffffffff0700000000" SYNC,
         "the block after record 0: the decompressed size exceeds the limit of 128 MiB"},
        {HEADER("deflate") "2 b63" SYNC, "the block after record 0: the compressed data is corrupt"},
        {HEADER("zstandard") "2 b28b52ffd20042100000261" SYNC,
         "the block after record 0: the compressed data is corrupt"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        DecoderFixture fixture = {};
        assert_string_equal(read_all_records(&fixture, encode_notation(&fixture.arena, CASES[i][0])), CASES[i][1]);
        fixture_free(&fixture);
    }
}

static void limits_the_decompressed_block_size(void **) {
    DecoderFixture fixture = {};
    Buffer notation = {};
    buffer_add_text(&notation, HEADER("zstandard") "1 b28b52ffd0038");
    for (int i = 0; i < 1100; i++)
        buffer_add_text(&notation, "02001000"); /* 128 KiB of zeros */
    buffer_add_text(&notation, SYNC);
    assert_non_null(strstr(read_all_records(&fixture, encode_notation(&fixture.arena, buffer_get_cstring(&notation))),
                           "limit of 128 MiB"));
    buffer_free(&notation);
    fixture_free(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_codec_and_stops_at_corrupt_data),
        cmocka_unit_test(limits_the_decompressed_block_size),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
