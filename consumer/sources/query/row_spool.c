#include "consumer/sources/query/row_spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <unistd.h>

/* A record is its size, and then the size and the bytes of each value. An invalid value's bytes are its cause. */

static const char *get_directory(void) {
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : P_tmpdir;
}

static bool report_file_error(Error *error) {
    error_set(error, ERROR_FATAL, "cannot keep the query's rows in %s: %s", get_directory(), strerror(errno));
    return fail_with_hint(error, "Set TMPDIR to a writable directory with space for the query's result.");
}

static bool report_cipher_error(Error *error) {
    return fail(error, ERROR_FATAL, "OpenSSL cannot encrypt the query's temporary file with AES-CTR");
}

/* Starts the key stream at the beginning of the file. With a NULL `key`, it keeps the current one. */
static bool start_cipher(RowSpool *spool, const uint8_t *key, Error *error) {
    static const uint8_t INITIAL_COUNTER[EVP_MAX_IV_LENGTH] = {};
    return EVP_EncryptInit_ex(spool->cipher, key ? EVP_aes_256_ctr() : nullptr, nullptr, key, INITIAL_COUNTER) ||
           report_cipher_error(error);
}

/* In counter mode, encryption and decryption are the same operation. */
static bool apply_cipher(RowSpool *spool, Error *error) {
    Buffer *record = &spool->record;
    return (record->size <= INT_MAX &&
            EVP_EncryptUpdate(spool->cipher, record->data, &(int){}, record->data, (int)record->size)) ||
           report_cipher_error(error);
}

bool row_spool_open(RowSpool *spool, Error *error) {
    uint8_t key[EVP_MAX_KEY_LENGTH];
    spool->cipher = EVP_CIPHER_CTX_new();
    if (!spool->cipher || RAND_bytes(key, sizeof key) != 1)
        return report_cipher_error(error);
    if (!start_cipher(spool, key, error))
        return false;
    Buffer path = {};
    buffer_printf(&path, "%s/tidemark-XXXXXX", get_directory());
    int descriptor = mkostemp((char *)buffer_get_cstring(&path), O_CLOEXEC);
    bool ok = (descriptor >= 0 && unlink((const char *)path.data) == 0 && (spool->file = fdopen(descriptor, "w+"))) ||
              report_file_error(error);
    if (!ok && descriptor >= 0)
        close(descriptor);
    buffer_free(&path);
    return ok;
}

void row_spool_close(RowSpool *spool) {
    if (spool->file)
        fclose(spool->file);
    EVP_CIPHER_CTX_free(spool->cipher);
    buffer_free(&spool->record);
    buffer_free(&spool->values);
}

static size_t get_data_size(Value value) {
    return value.size == SIZE_INVALID ? strlen((const char *)value.data) + 1 : value.size > 0 ? (size_t)value.size : 0;
}

bool row_spool_write(RowSpool *spool, const Value *values, size_t count, Error *error) {
    Buffer *record = &spool->record;
    record->size = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_add_int32(record, values[i].size);
        buffer_add(record, values[i].data, get_data_size(values[i]));
    }
    if (!apply_cipher(spool, error))
        return false;
    return (fwrite(&record->size, sizeof record->size, 1, spool->file) &&
            fwrite(record->data, record->size, 1, spool->file)) ||
           report_file_error(error);
}

bool row_spool_rewind(RowSpool *spool, Error *error) {
    if (fflush(spool->file) != 0 || fseek(spool->file, 0, SEEK_SET) != 0)
        return report_file_error(error);
    return start_cipher(spool, nullptr, error);
}

bool row_spool_read(RowSpool *spool, Value **values, Error *error) {
    size_t size;
    *values = nullptr;
    if (!fread(&size, sizeof size, 1, spool->file))
        return !ferror(spool->file) || report_file_error(error);
    spool->record.size = spool->values.size = 0;
    if (!fread(buffer_extend(&spool->record, size), size, 1, spool->file))
        return report_file_error(error);
    if (!apply_cipher(spool, error))
        return false;
    const uint8_t *record = spool->record.data;
    for (size_t offset = 0; offset < size;) {
        Value value = {record + offset + sizeof(int32_t), load_int32(record + offset)};
        buffer_add(&spool->values, &value, sizeof value);
        offset += sizeof(int32_t) + get_data_size(value);
    }
    *values = (Value *)spool->values.data;
    return true;
}
