/* Thread creation that reports failure as an Error. */
#pragma once

#include <pthread.h>
#include <string.h>

#include "base/core/error.h"

[[nodiscard]] static inline bool thread_start(pthread_t *thread, void *(*function)(void *), void *argument,
                                              Error *error) {
    int code = pthread_create(thread, nullptr, function, argument);
    if (!code)
        return true;
    error_set(error, ERROR_FATAL, "cannot start a thread: %s", strerror(code));
    return fail_with_hint(error,
                          "Raise `ulimit -u` or systemd's TasksMax, or lower `writers` or the number of dimensions.");
}
