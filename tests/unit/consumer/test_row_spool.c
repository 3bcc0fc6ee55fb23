/* The temporary file of a query's rows. */
#include <unistd.h>

#include "consumer/sources/query/row_spool.h"
#include "tests/unit/base/testing.h"

constexpr size_t ROW_COUNT = 100;
static const char EMAIL[] = "ann@example.com";

static void rows_are_encrypted_and_read_back(void **) {
    const Value row[] = {{(const uint8_t *)EMAIL, sizeof EMAIL}, NULL_VALUE};
    RowSpool spool = {};
    Error error;
    assert_true(row_spool_open(&spool, &error));
    for (size_t i = 0; i < ROW_COUNT; i++)
        assert_true(row_spool_write(&spool, row, COUNT_OF(row), &error));
    assert_true(row_spool_rewind(&spool, &error));

    char content[8192];
    ssize_t size = pread(fileno(spool.file), content, sizeof content, 0);
    assert_true(size > (ssize_t)(ROW_COUNT * sizeof EMAIL));
    assert_null(memmem(content, (size_t)size, EMAIL, sizeof EMAIL - 1));

    Value *values;
    for (size_t i = 0; i < ROW_COUNT; i++) {
        assert_true(row_spool_read(&spool, &values, &error));
        assert_string_equal((const char *)values[0].data, EMAIL);
        assert_int_equal(values[1].size, SIZE_NULL);
    }
    assert_true(row_spool_read(&spool, &values, &error));
    assert_null(values);
    row_spool_close(&spool);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_are_encrypted_and_read_back)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
