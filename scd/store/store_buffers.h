/* A store keeps its buffers between batches, which is too much memory for hundreds of idle ones. */
#pragma once

#include "scd/store/store.h"

/* Frees the memory that only a commit needs. Accepts nullptr. */
void store_release_buffers(Store *store);
