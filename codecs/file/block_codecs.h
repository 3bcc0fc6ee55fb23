/* The compression codecs of Avro container files. */
#pragma once

#include "base/core/buffer.h"

/* Replaces `out` with the decompressed block. Returns nullptr on success, and otherwise the cause. */
typedef const char *DecompressFunction(Bytes block, Buffer *out);

/* `name` is the header's avro.codec. Returns nullptr for an unsupported codec. */
DecompressFunction *block_codec_find(Bytes name);
