#include "consumer/config/services.h"

#include <curl/curl.h>
#include <libpq-fe.h>
#include <librdkafka/rdkafka.h>
#include <stdlib.h>
#include <strings.h>

#include "scd/postgres/db.h"

/* The librdkafka properties that tidemark depends on. `allowed` lists the accepted values, in the canonical form that
 * rd_kafka_conf_get returns. */
static const struct {
    const char *name, *allowed[2], *hint;
} RESERVED_PROPERTIES[] = {
    {"enable.auto.commit", {"false"}, "Remove it: offsets are committed together with the rows, in PostgreSQL."},
    {"auto.offset.reset",
     {"smallest", "error"},
     "Remove it: it would silently skip changes. Use `tidemark offsets set` to change the position."},
    {"enable.partition.eof", {nullptr}, "Remove it: tidemark sets it to detect the end of each partition."},
    {"group.protocol",
     {"classic"},
     "Remove it: tidemark assigns dimensions to processes with the classic protocol's roundrobin assignor."},
};

/* Masks the password of `url` in its percent-encoded form, which differs from the decoded form that parsers return. */
static void add_url_password_secret(Loader *loader, const char *url) {
    const char *start = strstr(url, "://"), *end = strrchr(url, '@');
    const char *colon = start && end > start ? memchr(start + 3, ':', (size_t)(end - start - 3)) : nullptr;
    if (colon)
        loader_add_secret(loader, arena_strndup(loader->arena, colon + 1, (size_t)(end - colon - 1)));
}

void read_conninfo(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_secret_string(loader, option->name, node);
    if (!text)
        return;
    add_url_password_secret(loader, text);
    Error error;
    if (!db_check_conninfo(text, &error)) {
        loader_report_error(loader, node->line, option->name, &error);
        return;
    }
    PQconninfoOption *parameters = text[0] ? PQconninfoParse(text, nullptr) : nullptr;
    if (!parameters) {
        add_diagnostic(&loader->diagnostics, node->line, "%s is %s", option->name,
                       text[0] ? "not a connection string" : "empty");
        diagnostic_set_hint(&loader->diagnostics,
                            "Use postgresql://USER:PASSWORD@HOST:5432/DATABASE, with special characters in the "
                            "password percent-encoded, or host=HOST dbname=DATABASE user=USER.");
        return;
    }
    for (const PQconninfoOption *parameter = parameters; parameter->keyword; parameter++) {
        if (strstr(parameter->keyword, "password") || strstr(parameter->keyword, "secret"))
            loader_add_secret(loader, parameter->val);
        /* libpq parses the text after an unescaped @ in a password as the host, and prints it in its errors. */
        if (strcmp(parameter->keyword, "host") == 0 && parameter->val && strchr(parameter->val, '@') > parameter->val &&
            parameter->val[0] != '/') {
            add_diagnostic(&loader->diagnostics, node->line, "the host in %s contains an @", option->name);
            diagnostic_set_hint(&loader->diagnostics, "Encode an @ in the user name or the password as %%40.");
        }
    }
    PQconninfoFree(parameters);
    *(const char **)target = text;
}

bool is_secret_property(const char *name) {
    static const char *const SECRET_KEYWORDS[] = {"password", "secret", "passphrase",
                                                  "key.pem",  "jaas",   "oauthbearer.config"};
    for (size_t i = 0; i < COUNT_OF(SECRET_KEYWORDS); i++)
        if (strcasestr(name, SECRET_KEYWORDS[i]))
            return true;
    return false;
}

/* librdkafka exposes its property names only as a Markdown table, in the first column. */
static void suggest_property(Loader *loader, const char *name) {
    char *table = nullptr;
    size_t size;
    FILE *stream = open_memstream(&table, &size);
    if (!stream)
        return;
    rd_kafka_conf_properties_show(stream);
    fclose(stream);
    StringList names = {0};
    for (char *rest = table; rest;) {
        char *line = strsep(&rest, "\n");
        if (strchr(line, '|'))
            arena_append(loader->arena, names.items, names.count, strsep(&line, " |"));
    }
    arena_append(loader->arena, names.items, names.count, nullptr);
    diagnostic_suggest_name(&loader->diagnostics, name, names.items);
    free(table);
}

static void check_reserved_property(Loader *loader, const rd_kafka_conf_t *conf, const char *name, const char *value,
                                    size_t line) {
    if (strncmp(name, "topic.", 6) == 0)
        name += 6;
    for (size_t i = 0; i < COUNT_OF(RESERVED_PROPERTIES); i++) {
        char canonical_value[32] = "";
        size_t size = sizeof canonical_value;
        if (strcmp(name, RESERVED_PROPERTIES[i].name) != 0)
            continue;
        rd_kafka_conf_get(conf, name, canonical_value, &size);
        for (size_t j = 0; j < COUNT_OF(RESERVED_PROPERTIES[i].allowed); j++)
            if (RESERVED_PROPERTIES[i].allowed[j] && strcmp(canonical_value, RESERVED_PROPERTIES[i].allowed[j]) == 0)
                return;
        if (RESERVED_PROPERTIES[i].allowed[0])
            add_diagnostic(&loader->diagnostics, line, "kafka: unsupported value \"%s\" for property %s", value, name);
        else
            add_diagnostic(&loader->diagnostics, line, "kafka: property %s cannot be set", name);
        diagnostic_set_hint(&loader->diagnostics, "%s", RESERVED_PROPERTIES[i].hint);
    }
}

static void check_property(Loader *loader, rd_kafka_conf_t *conf, const Node *key, const char *value) {
    /* Validating this property with rd_kafka_conf_set would load and run the plugins. */
    if (strcmp(key->text, "plugin.library.paths") == 0)
        return;
    char cause[512];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, key->text, value, cause, sizeof cause);
    if (result == RD_KAFKA_CONF_OK) {
        check_reserved_property(loader, conf, key->text, value, key->line);
    } else if (result == RD_KAFKA_CONF_UNKNOWN) {
        add_diagnostic(&loader->diagnostics, key->line, "kafka: librdkafka has no property \"%.*s\"",
                       node_get_key_length(key), key->text);
        suggest_property(loader, key->text);
    } else {
        cause[strcspn(cause, "\n")] = '\0';
        add_diagnostic(&loader->diagnostics, key->line, "kafka: %s", cause);
    }
}

static const char *read_property_value(Loader *loader, const char *name, const Node *node) {
    if (is_secret_property(name)) {
        const char *secret = read_secret_string(loader, name, node);
        loader_add_secret(loader, secret);
        return secret;
    }
    if (node->kind != NODE_LIST)
        return read_scalar_string(loader, name, node);
    StringList parts = read_string_list(loader, name, node);
    Buffer joined = {0};
    for (size_t i = 0; i < parts.count; i++)
        buffer_printf(&joined, "%s%s", i ? "," : "", parts.items[i]);
    const char *value = arena_strndup(loader->arena, joined.data, joined.size);
    buffer_free(&joined);
    return value;
}

void read_kafka_properties(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    Config *config = target;
    if (!expect_kind(loader, option->name, node, NODE_MAP))
        return;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (size_t i = 0; i < node->count; i++) {
        const Entry *entry = &node->entries[i];
        const char *name = entry->key->text, *value = read_property_value(loader, name, entry->value);
        if (!value)
            continue;
        bool is_required = strcmp(name, "bootstrap.servers") == 0 || strcmp(name, "group.id") == 0;
        if (is_required && (!value[0] || entry->value->is_null))
            add_diagnostic(&loader->diagnostics, entry->key->line, "%s has no value", name);
        check_property(loader, conf, entry->key, value);
        arena_append(loader->arena, config->kafka_properties, config->kafka_property_count, (Setting){name, value});
    }
    rd_kafka_conf_destroy(conf);
    if (!node_get(node, "bootstrap.servers"))
        add_diagnostic(&loader->diagnostics, node->line, "kafka needs the key \"bootstrap.servers\"");
    if (!node_get(node, "group.id"))
        arena_append(loader->arena, config->kafka_properties, config->kafka_property_count,
                     (Setting){"group.id", "tidemark"});
}

void read_registry_url(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_secret_string(loader, option->name, node);
    if (!text)
        return;
    add_url_password_secret(loader, text);
    CURLU *url = curl_url();
    if ((strncasecmp(text, "http://", 7) != 0 && strncasecmp(text, "https://", 8) != 0) ||
        curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK) {
        add_diagnostic(&loader->diagnostics, node->line, "registry.url is not an http:// or https:// URL");
        diagnostic_set_hint(&loader->diagnostics, "For example: http://localhost:8081.");
    } else {
        /* A user name without a password is treated as a token. */
        char *secret = nullptr;
        if (curl_url_get(url, CURLUPART_PASSWORD, &secret, CURLU_URLDECODE) != CURLUE_OK)
            curl_url_get(url, CURLUPART_USER, &secret, CURLU_URLDECODE);
        loader_add_secret(loader, secret);
        curl_free(secret);
        ((RegistryOptions *)target)->url = text;
    }
    curl_url_cleanup(url);
}

static void add_header(Loader *loader, RegistryOptions *registry, const char *header, size_t line) {
    size_t length = strcspn(header, ": \t");
    if (length == 0 || header[length] != ':' || strpbrk(header, "\r\n")) {
        add_diagnostic(&loader->diagnostics, line, "a header must be \"Name: value\", on one line");
        return;
    }
    static const char *const SECRET_KEYWORDS[] = {"auth", "token", "key", "secret", "cookie", "password"};
    const char *name = arena_strndup(loader->arena, header, length);
    for (size_t i = 0; i < COUNT_OF(SECRET_KEYWORDS); i++)
        if (strcasestr(name, SECRET_KEYWORDS[i]))
            loader_add_secret(loader, header + length + strspn(header + length, ": "));
    arena_append(loader->arena, registry->headers, registry->header_count, header);
}

void read_http_headers(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    if (node->kind == NODE_SCALAR)
        node = node_to_list(loader, node);
    for (size_t i = 0; i < node->count; i++) {
        const Entry *entry = &node->entries[i];
        if (!entry->key && entry->value->kind == NODE_MAP) {
            read_http_headers(loader, option, entry->value, target);
            continue;
        }
        const char *text = read_secret_string(loader, option->name, entry->value);
        if (text)
            add_header(loader, target,
                       entry->key ? arena_printf(loader->arena, "%s: %s", entry->key->text, text) : text,
                       entry->value->line);
    }
}

void check_registry(Loader *loader, const Node *node) {
    const RegistryOptions *registry = &loader->config->registry;
    if (registry->token && (registry->user || registry->password))
        add_diagnostic(&loader->diagnostics, node_get_line(node, "token"),
                       "registry.token cannot be used with registry.user or registry.password");
    else if (registry->password && !node_get(node, "user"))
        add_diagnostic(&loader->diagnostics, node_get_line(node, "password"), "registry.password needs registry.user");
    if (registry->key_file && !node_get(node, "cert_file"))
        add_diagnostic(&loader->diagnostics, node_get_line(node, "key_file"),
                       "registry.key_file needs registry.cert_file");
}

void read_listen_address(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    Config *config = target;
    const char *text = read_nonempty_string(loader, option->name, node);
    if (!text)
        return;
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool is_bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    char *end;
    config->http_port = strtoll(port, &end, 10);
    if (*end || config->http_port < 1 || config->http_port > UINT16_MAX ||
        (!is_bracketed && memchr(text, ':', length))) {
        add_diagnostic(&loader->diagnostics, node->line, "listen must be PORT or HOST:PORT, not \"%s\"", text);
        diagnostic_set_hint(&loader->diagnostics, "For example: 9464, 0.0.0.0:9464 or \"[::1]:9464\".");
    } else if (length) {
        config->http_host = arena_strndup(loader->arena, text + is_bracketed, is_bracketed ? length - 2 : length);
    }
}
