/* Tasks are coroutines that share a bounded number of threads, so that a process can have thousands of them.
 *
 * A task gives up its thread only in the functions of this file, and may continue on another. It must hold no mutex
 * then, other than the one that it passes. Any other blocking call, such as a query, keeps the thread. Plain threads
 * may call these functions too. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/core/error.h"

constexpr int64_t NO_DEADLINE = INT64_MAX;

typedef struct Task Task;

/* Threads are started on demand, up to `thread_count`, plus one for the timers. */
void task_set_thread_limit(size_t thread_count);
/* Returns nullptr on failure. The threads inherit the signal mask of the first caller. */
[[nodiscard]] Task *task_start(void (*function)(void *), void *argument, Error *error);
/* Waits for the task to return, and frees it. */
void task_join(Task *task);
/* Lets other tasks run if they are waiting for a thread. Call it regularly during long work. */
void task_yield();

/* A condition variable with FIFO order and no spurious wakeups. Zero-initialize it. The same mutex must be held for
 * each call. */
typedef struct TaskWaiter TaskWaiter;
typedef struct {
    TaskWaiter *first, *last;
} TaskCondition;

/* Returns false if `deadline_us`, which is monotonic, passed first. */
bool task_condition_wait(TaskCondition *condition, pthread_mutex_t *mutex, int64_t deadline_us);
/* Wakes the longest waiter. Returns false if there is none. */
bool task_condition_signal(TaskCondition *condition);
void task_condition_broadcast(TaskCondition *condition);
