#include "scd/table/mask.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "base/core/log.h"

/* `data` has MASK_LENGTH bytes. It is far from the other SIZE_ constants, and never reaches an Event. */
constexpr int32_t SIZE_ALREADY_MASKED = INT32_MIN;

static const char HEX_DIGITS[] = "0123456789abcdef";

struct Masker {
    EVP_MAC_CTX *context;
    Buffer text;
};

/* These calls fail only without memory, or with a broken OpenSSL configuration. */
static void check_openssl_result(bool ok) {
    if (ok)
        return;
    log_line(LOG_LEVEL_ERROR, nullptr, "OpenSSL cannot compute HMAC-SHA-256");
    abort();
}

Masker *masker_new(const char *secret) {
    Masker *masker = must_calloc(1, sizeof *masker);
    EVP_MAC *algorithm = EVP_MAC_fetch(nullptr, OSSL_MAC_NAME_HMAC, nullptr);
    masker->context = algorithm ? EVP_MAC_CTX_new(algorithm) : nullptr;
    EVP_MAC_free(algorithm);
    const OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, "SHA256", 0),
                                     OSSL_PARAM_construct_end()};
    check_openssl_result(masker->context &&
                         EVP_MAC_init(masker->context, (const uint8_t *)secret, strlen(secret), parameters));
    return masker;
}

void masker_free(Masker *masker) {
    if (!masker)
        return;
    EVP_MAC_CTX_free(masker->context);
    buffer_free(&masker->text);
    free(masker);
}

Value masker_apply(Masker *masker, Arena *arena, Type type, Value value) {
    if (value.size < 0)
        return value.size == SIZE_ALREADY_MASKED ? (Value){value.data, MASK_LENGTH} : value;
    if (type.is_array || type.kind != TYPE_TEXT) {
        buffer_reset(&masker->text);
        (type.kind == TYPE_CHAR && !type.is_array ? value_canonicalize : value_format)(&masker->text, type, value);
        value = (Value){masker->text.data, (int32_t)masker->text.size};
    }
    uint8_t hash[MASK_LENGTH / 2], *text = arena_alloc(arena, MASK_LENGTH);
    /* Without a key, EVP_MAC_init reuses the context's. */
    check_openssl_result(EVP_MAC_init(masker->context, nullptr, 0, nullptr) &&
                         EVP_MAC_update(masker->context, value.data, (size_t)value.size) &&
                         EVP_MAC_final(masker->context, hash, &(size_t){}, sizeof hash));
    for (size_t i = 0; i < sizeof hash; i++) {
        text[2 * i] = (uint8_t)HEX_DIGITS[hash[i] >> 4];
        text[2 * i + 1] = (uint8_t)HEX_DIGITS[hash[i] & 15];
    }
    return (Value){text, MASK_LENGTH};
}

Value mask_mark_applied(Arena *arena, Value stored) {
    return stored.size < MASK_LENGTH ? NULL_VALUE
                                     : (Value){arena_copy(arena, stored.data, MASK_LENGTH), SIZE_ALREADY_MASKED};
}

bool mask_is_hash(Value text) {
    for (int32_t i = 0; i < text.size; i++)
        if (!memchr(HEX_DIGITS, text.data[i], sizeof HEX_DIGITS - 1))
            return false;
    return text.size == MASK_LENGTH;
}
