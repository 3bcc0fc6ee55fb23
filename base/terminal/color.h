/* Decides whether to write ANSI color and bold sequences. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

/* True if `descriptor` is a terminal, and the environment variable NO_COLOR is unset or empty. */
static inline bool terminal_has_color(int descriptor) {
    const char *no_color = getenv("NO_COLOR");
    return isatty(descriptor) && !(no_color && *no_color);
}
