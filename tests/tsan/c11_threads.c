/* TSan intercepts POSIX threads but not C11 threads, which librdkafka uses. When linked into the program, these
 * functions forward the C11 calls to POSIX. In glibc, both APIs have the same underlying types. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

/* The constants of <threads.h>, which is not included because its type names differ. */
constexpr int THRD_SUCCESS = 0;
constexpr int THRD_ERROR = 2;
constexpr int THRD_TIMEDOUT = 4;
constexpr int MTX_RECURSIVE = 1;

typedef struct {
    int (*function)(void *);
    void *argument;
} ThreadStart;

static int convert_status(int code) {
    return !code ? THRD_SUCCESS : code == ETIMEDOUT ? THRD_TIMEDOUT : THRD_ERROR;
}

static void *run_thread(void *argument) {
    ThreadStart start = *(ThreadStart *)argument;
    free(argument);
    start.function(start.argument);
    return nullptr;
}

int thrd_create(pthread_t *thread, int (*function)(void *), void *argument) {
    ThreadStart *start = malloc(sizeof *start);
    if (!start)
        return THRD_ERROR;
    *start = (ThreadStart){function, argument};
    return convert_status(pthread_create(thread, nullptr, run_thread, start));
}

/* librdkafka's threads all return 0. */
int thrd_join(pthread_t thread, int *result) {
    if (result)
        *result = 0;
    return convert_status(pthread_join(thread, nullptr));
}

void call_once(pthread_once_t *once, void (*function)(void)) {
    pthread_once(once, function);
}

int mtx_init(pthread_mutex_t *mutex, int type) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type & MTX_RECURSIVE ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_DEFAULT);
    return convert_status(pthread_mutex_init(mutex, &attributes));
}

int mtx_lock(pthread_mutex_t *mutex) {
    return convert_status(pthread_mutex_lock(mutex));
}

int mtx_unlock(pthread_mutex_t *mutex) {
    return convert_status(pthread_mutex_unlock(mutex));
}

void mtx_destroy(pthread_mutex_t *mutex) {
    pthread_mutex_destroy(mutex);
}

int cnd_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    return convert_status(pthread_cond_wait(condition, mutex));
}

int cnd_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
    return convert_status(pthread_cond_timedwait(condition, mutex, deadline));
}
