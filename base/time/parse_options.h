/* How a source formats its values as text. */
#pragma once

#include <stdint.h>

typedef struct Zone Zone;

/* The zero value means UTC, unambiguous dates only, and a decimal point. */
typedef struct {
    const Zone *zone;         /* for timestamps that have no offset */
    const char *date_format;  /* such as MM/DD/YYYY HH24:MI:SS; tried before the unambiguous formats */
    int64_t epoch_per_second; /* the ticks per second of epoch numbers: 1, 10^3, 10^6 or 10^9; 0 if there are none */
    bool decimal_comma;
    bool permits_rounding; /* value_convert rounds to the scale of the target type */
} ParseOptions;
