#include "consumer/cli/commands/command.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/core/log.h"
#include "base/core/text.h"

ExitStatus command_report_error(const Error *error) {
    log_error(LOG_LEVEL_ERROR, nullptr, error);
    return error->kind == ERROR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
}

bool command_confirm(const Invocation *invocation, const char *question, Error *error) {
    if (invocation->yes)
        return true;
    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO)) {
        error_set(error, ERROR_CONFIG, "there is no terminal on which to ask: %s", question);
        return fail_with_hint(error, "Add --yes to confirm.");
    }
    Buffer shown = {};
    text_append_escaped(&shown, question, strlen(question));
    fprintf(stderr, "%s [y/N] ", buffer_get_cstring(&shown));
    buffer_free(&shown);
    char answer[16];
    if (fgets(answer, sizeof answer, stdin) && (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0))
        return true;
    return fail(error, ERROR_FATAL, "not confirmed, so nothing was changed");
}
