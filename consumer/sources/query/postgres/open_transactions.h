/* Begins a read on PostgreSQL, and finds the start of the oldest transaction that the read cannot see. */
#pragma once

#include "consumer/sources/query/query_driver.h"

#define BEGIN_READ_ONLY "begin isolation level repeatable read read only"

/* Call outside a transaction. Runs BEGIN_READ_ONLY, and takes its snapshot. */
[[nodiscard]] bool open_transactions_begin_read(const Session *session, Db *source, SourceTransactions *transactions,
                                                Error *error);
