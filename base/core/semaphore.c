#include "base/core/semaphore.h"

/* A waiter is a holder from the moment it is signaled, so that no newcomer takes its permit. */
static void admit_waiters(Semaphore *semaphore) {
    while (semaphore->holder_count < semaphore->capacity && task_condition_signal(&semaphore->waiters))
        semaphore->holder_count++;
}

void semaphore_set_capacity(Semaphore *semaphore, size_t capacity) {
    pthread_mutex_lock(&semaphore->lock);
    semaphore->capacity = capacity;
    admit_waiters(semaphore);
    pthread_mutex_unlock(&semaphore->lock);
}

void semaphore_acquire(Semaphore *semaphore) {
    pthread_mutex_lock(&semaphore->lock);
    if (semaphore->holder_count < semaphore->capacity)
        semaphore->holder_count++;
    else
        task_condition_wait(&semaphore->waiters, &semaphore->lock, NO_DEADLINE);
    pthread_mutex_unlock(&semaphore->lock);
}

void semaphore_release(Semaphore *semaphore) {
    pthread_mutex_lock(&semaphore->lock);
    semaphore->holder_count--;
    admit_waiters(semaphore);
    pthread_mutex_unlock(&semaphore->lock);
}

bool semaphore_has_waiters(Semaphore *semaphore) {
    pthread_mutex_lock(&semaphore->lock);
    bool has_waiters = semaphore->waiters.first;
    pthread_mutex_unlock(&semaphore->lock);
    return has_waiters;
}
