#include "tests/unit/base/testing.h"

#include <jansson.h>
#include <pty.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/core/log.h"

typedef struct {
    char text[1024];
} Output;

/* Returns what a progress line and one warning write to standard error, as a pipe or as a terminal. */
static Output capture_warning(bool is_terminal) {
    int descriptors[2];
    struct termios raw = {};
    cfmakeraw(&raw);
    assert_int_equal(
        is_terminal ? openpty(&descriptors[0], &descriptors[1], nullptr, &raw, nullptr) : pipe(descriptors), 0);
    int saved_stderr = dup(STDERR_FILENO);
    if (saved_stderr < 0)
        abort();
    dup2(descriptors[1], STDERR_FILENO);
    log_progress("50%");
    log_error(LOG_LEVEL_WARNING, "dw.customer",
              &(Error){.kind = ERROR_FATAL, .message = "no\nentry for hunter22 \xFF", .hint = "Ask again."});
    log_progress(nullptr);
    dup2(saved_stderr, STDERR_FILENO);
    close(saved_stderr);
    close(descriptors[1]);
    Output output = {};
    size_t size = 0;
    for (ssize_t read_size = 1; read_size > 0; size += (size_t)read_size)
        read_size = read(descriptors[0], output.text + size, sizeof output.text - 1 - size);
    close(descriptors[0]);
    return output;
}

#define EXPECTED_ENTRY " dw.customer: no\\nentry for *** \\xff\nhint: Ask again.\n"

static void text_entries_are_timestamped_masked_and_escaped(void **) {
    Output output = capture_warning(false);
    assert_int_equal(strspn(output.text, "0123456789-: "), strlen("2020-01-31 10:00:00 "));
    assert_string_equal(output.text + strlen("2020-01-31 10:00:00 "), "warning" EXPECTED_ENTRY);
}

static void terminal_output_has_color_and_progress(void **) {
    unsetenv("NO_COLOR");
    assert_contains(capture_warning(true).text, "\r\033[K\033[33mwarning\033[0m" EXPECTED_ENTRY "\033[?7l50%");
    setenv("NO_COLOR", "1", 1);
    assert_contains(capture_warning(true).text, "\r\033[Kwarning" EXPECTED_ENTRY);
}

static void json_entries_are_valid_json(void **) {
    log_use_json(true);
    json_t *line = json_loads(capture_warning(false).text, 0, nullptr);
    log_use_json(false);
    const char *time, *level, *dimension, *message, *hint;
    assert_int_equal(json_unpack(line, "{ss ss ss ss ss!}", "time", &time, "level", &level, "dimension", &dimension,
                                 "message", &message, "hint", &hint),
                     0);
    assert_string_equal(level, "warning");
    assert_string_equal(message, "no\nentry for *** \uFFFD");
    json_decref(line);
}

static void stored_errors_are_masked(void **) {
    Error error = {.kind = ERROR_FATAL, .message = "a hunter2 b", .hint = "ter22!"};
    log_mask_secrets(&error);
    assert_string_equal(error.message, "a *** b");
    assert_string_equal(error.hint, "***!");
}

int main(void) {
    log_add_secret("hunter2");
    log_add_secret("ter22");
    log_add_secret("");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_entries_are_timestamped_masked_and_escaped),
        cmocka_unit_test(terminal_output_has_color_and_progress),
        cmocka_unit_test(json_entries_are_valid_json),
        cmocka_unit_test(stored_errors_are_masked),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
