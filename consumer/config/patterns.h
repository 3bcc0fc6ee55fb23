/* An entry with `topic_pattern` is read like any dimension, and is then the template of one for each matching topic. */
#pragma once

#include "consumer/config/config.h"
#include "consumer/config/options.h"

OptionParser read_topic_pattern; /* DimensionBuilder */

/* Replaces the templates in `config->dimensions` with their dimensions for `topics`, which are sorted. Call it once,
 * before the config is shared. Fails with ERROR_CONFIG if a table's name is invalid, or two topics give the same. */
[[nodiscard]] bool config_expand_patterns(Config *config, const char *const *topics, size_t topic_count, Error *error);

/* Sets `dimension` to the one that `template` gives for `topic`, or to nullptr if the topic does not match, or if one
 * of `existing` takes precedence. Allocates in `arena`. Fails as config_expand_patterns does. */
[[nodiscard]] bool config_match_pattern(const DimensionConfig *template, const char *topic,
                                        const DimensionConfig *const *existing, size_t existing_count, Arena *arena,
                                        DimensionConfig **dimension, Error *error);
