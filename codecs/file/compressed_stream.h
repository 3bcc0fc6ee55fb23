/* Presents a compressed file as a stream of its content, in bounded memory. Concatenated streams are read as one. */
#pragma once

#include <stdio.h>

#include "codecs/file/decompressor.h"

/* Beyond the first UNLIMITED_EXPANSION_MIB of content, each compressed byte may expand to this many. */
constexpr int MAX_EXPANSION_RATIO = 1000;
constexpr int UNLIMITED_EXPANSION_MIB = 64;

/* Borrows `file` and `read_error`, which is set when a read of the returned stream fails. Close it with fclose. */
FILE *compressed_stream_open(FILE *file, Compression compression, Error *read_error);
