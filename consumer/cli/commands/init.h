/* Private to tidemark init. */
#pragma once

#include "consumer/cli/commands/command.h"
#include "consumer/cli/commands/init_inference.h"

#define POSTGRES_VARIABLE "DATABASE_URL"
#define REGISTRY_VARIABLE "REGISTRY_URL"

/* An environment variable that the config refers to, so that it contains no secret. */
typedef struct {
    const char *name, *value, *meaning;
} SecretVariable;

/* The input of init_write_config. */
typedef struct {
    Arena arena;
    const char *table;
    const char *postgres; /* nullptr if the config takes it from the environment */
    SecretVariable *secret_variables;
    size_t secret_variable_count;
    /* Each is ${NAME} for one of those, or nullptr if the config has the value itself. */
    const char *postgres_placeholder, *registry_placeholder, *odbc_placeholder;
    const char **kafka_placeholders; /* for each of config.kafka_properties */
    Config config;                   /* the servers to sample from */
    DimensionConfig dimension;       /* the source and its decoding; `spec` is unset */
    Sample sample;
    InferredConfig inferred;
} InitContext;

/* Returns the variable's placeholder. */
const char *init_add_secret_variable(InitContext *context, const char *name, const char *value, const char *meaning);
[[nodiscard]] bool init_apply_options(InitContext *context, const Invocation *invocation, Error *error);
/* Call it after the inference. */
[[nodiscard]] bool init_validate_sample(InitContext *context, Error *error);
/* Loads the generated `text`. Sets the secret variables in this process's environment. */
[[nodiscard]] bool init_validate_config(const InitContext *context, Bytes text, Error *error);
void init_write_config(Buffer *out, InitContext *context);
