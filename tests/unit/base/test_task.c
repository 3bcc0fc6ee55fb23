#include "base/core/semaphore.h"
#include "base/time/instant.h"
#include "tests/unit/base/testing.h"

constexpr size_t TASK_COUNT = 200;
constexpr size_t PERMIT_COUNT = 3;
constexpr size_t ROUND_COUNT = 10;

typedef struct {
    Semaphore permits;
    pthread_mutex_t lock;
    TaskCondition never_signaled;
    size_t holder_count, max_holder_count, timeout_count;
} Contention;

static void hold_permits(void *argument) {
    Contention *shared = argument;
    for (size_t i = 0; i < ROUND_COUNT; i++) {
        semaphore_acquire(&shared->permits);
        pthread_mutex_lock(&shared->lock);
        if (++shared->holder_count > shared->max_holder_count)
            shared->max_holder_count = shared->holder_count;
        bool is_signaled = task_condition_wait(&shared->never_signaled, &shared->lock, monotonic_now() + 200);
        shared->timeout_count += !is_signaled;
        shared->holder_count--;
        pthread_mutex_unlock(&shared->lock);
        semaphore_release(&shared->permits);
        task_yield();
    }
}

static void test_waiting_tasks_need_no_thread_and_respect_the_capacity(void **) {
    Contention shared = {.lock = PTHREAD_MUTEX_INITIALIZER};
    Task *tasks[TASK_COUNT];
    Error error;
    task_set_thread_limit(2);
    for (size_t i = 0; i < TASK_COUNT; i++)
        assert_non_null(tasks[i] = task_start(hold_permits, &shared, &error));
    semaphore_set_capacity(&shared.permits, PERMIT_COUNT);
    hold_permits(&shared);
    for (size_t i = 0; i < TASK_COUNT; i++)
        task_join(tasks[i]);
    assert_int_equal(shared.max_holder_count, PERMIT_COUNT);
    assert_int_equal(shared.timeout_count, (TASK_COUNT + 1) * ROUND_COUNT);
    assert_false(semaphore_has_waiters(&shared.permits));
}

int main() {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_waiting_tasks_need_no_thread_and_respect_the_capacity)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
