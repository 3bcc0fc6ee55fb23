/* A counting semaphore for tasks and threads. Waiters are served in FIFO order, so that none starves. */
#pragma once

#include "base/core/task.h"

/* Zero-initialize it, and call semaphore_set_capacity. */
typedef struct {
    pthread_mutex_t lock;
    TaskCondition waiters;
    size_t capacity, holder_count;
} Semaphore;

/* Holders beyond a lowered capacity keep their permits until they release them. */
void semaphore_set_capacity(Semaphore *semaphore, size_t capacity);
void semaphore_acquire(Semaphore *semaphore);
void semaphore_release(Semaphore *semaphore);
bool semaphore_has_waiters(Semaphore *semaphore);
