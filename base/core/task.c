#include "base/core/task.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/core/memory.h"
#include "base/core/thread.h"
#include "base/time/instant.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#else
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define __tsan_get_current_fiber() nullptr
#define __tsan_create_fiber(flags) nullptr
#define __tsan_destroy_fiber(fiber) (void)(fiber)
#define __tsan_switch_to_fiber(fiber, flags) (void)(fiber)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#endif

/* Address space: only the pages that a task touches use memory. */
constexpr size_t STACK_BYTES = 2 << 20;
constexpr size_t GUARD_BYTES = 64 << 10;

typedef struct {
    ucontext_t registers;
    void *fiber; /* for ThreadSanitizer */
} Context;

struct Task {
    void (*function)(void *); /* nullptr for a plain thread, which waits on `thread_wakeup` */
    void *argument;
    uint8_t *stack;
    Context context, *worker_context;
    bool has_returned;
    int64_t deadline_us;

    /* Guarded by `scheduler.lock`. */
    bool is_suspended, has_wakeup;
    Task *next_ready, *next_timed, **timed_link;
    pthread_cond_t thread_wakeup;

    pthread_mutex_t join_lock;
    TaskCondition has_ended;
    bool is_joinable;
};

struct TaskWaiter {
    TaskWaiter *next;
    Task *task;
    bool is_signaled;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_ready_task, has_earlier_deadline;
    Task *first_ready, *last_ready, *first_timed;
    _Atomic size_t ready_count;
    size_t idle_count, worker_count, max_worker_count;
    int64_t next_deadline_us;
    bool has_timer_thread;
} scheduler = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, .max_worker_count = 24,
               .next_deadline_us = NO_DEADLINE};

static thread_local Task *running_task;

/* Not inlined, because the compiler may otherwise keep the address of a thread-local variable across a switch. */
__attribute__((noinline)) static Task *get_current_task() {
    static thread_local Task plain_thread = {.thread_wakeup = PTHREAD_COND_INITIALIZER};
    __asm__ volatile("");
    return running_task ? running_task : &plain_thread;
}

static void switch_context(Context *from, Context *to) {
    __tsan_switch_to_fiber(to->fiber, 0);
    swapcontext(&from->registers, &to->registers);
}

/* The caller holds `scheduler.lock`. */
static void wait_until(pthread_cond_t *condition, int64_t deadline_us) {
    if (deadline_us == NO_DEADLINE) {
        pthread_cond_wait(condition, &scheduler.lock);
        return;
    }
    struct timespec deadline = {deadline_us / SECOND, deadline_us % SECOND * 1000};
    pthread_cond_clockwait(condition, &scheduler.lock, CLOCK_MONOTONIC, &deadline);
}

static bool start_detached_thread(void *(*function)(void *), Error *error) {
    pthread_t thread;
    return thread_start(&thread, function, nullptr, error) && pthread_detach(thread) == 0;
}

static void *run_worker(void *);

static bool add_worker(Error *error) {
    bool is_started = start_detached_thread(run_worker, error);
    scheduler.worker_count += is_started;
    scheduler.idle_count += is_started;
    return is_started;
}

static void make_ready(Task *task) {
    if (task->timed_link && (*task->timed_link = task->next_timed))
        task->next_timed->timed_link = task->timed_link;
    task->timed_link = nullptr;
    task->is_suspended = task->has_wakeup = false;
    task->next_ready = nullptr;
    *(scheduler.first_ready ? &scheduler.last_ready->next_ready : &scheduler.first_ready) = task;
    scheduler.last_ready = task;
    /* If no thread can be started, the existing ones do the work. */
    Error ignored;
    if (++scheduler.ready_count <= scheduler.idle_count)
        pthread_cond_signal(&scheduler.has_ready_task);
    else if (scheduler.worker_count < scheduler.max_worker_count)
        add_worker(&ignored);
}

static void *run_timers(void *) {
    pthread_mutex_lock(&scheduler.lock);
    for (;;) {
        int64_t now_us = monotonic_now();
        scheduler.next_deadline_us = NO_DEADLINE;
        for (Task *task = scheduler.first_timed, *next; task; task = next) {
            next = task->next_timed;
            if (task->deadline_us <= now_us)
                make_ready(task);
            else if (task->deadline_us < scheduler.next_deadline_us)
                scheduler.next_deadline_us = task->deadline_us;
        }
        wait_until(&scheduler.has_earlier_deadline, scheduler.next_deadline_us);
    }
    return nullptr;
}

/* The worker does this, because another thread may resume the task as soon as it counts as suspended. */
static void finish_suspension(Task *task) {
    if (task->has_wakeup || !task->deadline_us) {
        make_ready(task);
        return;
    }
    task->is_suspended = true;
    if (task->deadline_us == NO_DEADLINE)
        return;
    if ((task->next_timed = scheduler.first_timed))
        task->next_timed->timed_link = &task->next_timed;
    task->timed_link = &scheduler.first_timed;
    scheduler.first_timed = task;
    if (task->deadline_us < scheduler.next_deadline_us) {
        scheduler.next_deadline_us = task->deadline_us;
        pthread_cond_signal(&scheduler.has_earlier_deadline);
    }
}

static void *run_worker(void *) {
    Context context = {.fiber = __tsan_get_current_fiber()};
    pthread_mutex_lock(&scheduler.lock);
    for (;;) {
        while (!scheduler.first_ready)
            pthread_cond_wait(&scheduler.has_ready_task, &scheduler.lock);
        Task *task = running_task = scheduler.first_ready;
        scheduler.first_ready = task->next_ready;
        scheduler.ready_count--;
        scheduler.idle_count--;
        pthread_mutex_unlock(&scheduler.lock);
        task->worker_context = &context;
        switch_context(&context, &task->context);
        bool has_returned = task->has_returned;
        if (has_returned) {
            pthread_mutex_lock(&task->join_lock);
            task->is_joinable = true;
            task_condition_broadcast(&task->has_ended);
            pthread_mutex_unlock(&task->join_lock);
        }
        pthread_mutex_lock(&scheduler.lock);
        scheduler.idle_count++;
        if (!has_returned)
            finish_suspension(task);
    }
    return nullptr;
}

/* May return early. A `deadline_us` of 0 only yields. */
static void suspend_task(Task *task, int64_t deadline_us) {
    if (task->function) {
        task->deadline_us = deadline_us;
        switch_context(&task->context, task->worker_context);
        return;
    }
    pthread_mutex_lock(&scheduler.lock);
    if (!task->has_wakeup)
        wait_until(&task->thread_wakeup, deadline_us);
    task->has_wakeup = false;
    pthread_mutex_unlock(&scheduler.lock);
}

static void resume_task(Task *task) {
    pthread_mutex_lock(&scheduler.lock);
    task->has_wakeup = true;
    if (task->is_suspended)
        make_ready(task);
    else if (!task->function)
        pthread_cond_signal(&task->thread_wakeup);
    pthread_mutex_unlock(&scheduler.lock);
}

static void run_task() {
    Task *task = get_current_task();
    assert(task->function);
    task->function(task->argument);
    task->has_returned = true;
    switch_context(&task->context, task->worker_context);
}

void task_set_thread_limit(size_t thread_count) {
    pthread_mutex_lock(&scheduler.lock);
    scheduler.max_worker_count = thread_count;
    pthread_mutex_unlock(&scheduler.lock);
}

static void initialize_context(Task *task) {
    getcontext(&task->context.registers);
    task->context.registers.uc_stack = (stack_t){.ss_sp = task->stack, .ss_size = STACK_BYTES};
    makecontext(&task->context.registers, run_task, 0);
    task->context.fiber = __tsan_create_fiber(0);
}

Task *task_start(void (*function)(void *), void *argument, Error *error) {
    uint8_t *stack = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        error_set(error, ERROR_FATAL, "cannot allocate a stack: %s", strerror(errno));
        error_set_hint(error, "Raise `ulimit -v`, or lower `writers` or the number of dimensions.");
        return nullptr;
    }
    mprotect(stack, GUARD_BYTES, PROT_NONE);
    madvise(stack, STACK_BYTES, MADV_NOHUGEPAGE);
    Task *task = must_calloc(1, sizeof *task);
    *task = (Task){.function = function, .argument = argument, .stack = stack, .join_lock = PTHREAD_MUTEX_INITIALIZER};
    initialize_context(task);
    pthread_mutex_lock(&scheduler.lock);
    scheduler.has_timer_thread = scheduler.has_timer_thread || start_detached_thread(run_timers, error);
    bool has_threads = scheduler.has_timer_thread && (scheduler.worker_count || add_worker(error));
    if (has_threads)
        make_ready(task);
    pthread_mutex_unlock(&scheduler.lock);
    if (has_threads)
        return task;
    task->is_joinable = true;
    task_join(task);
    return nullptr;
}

void task_join(Task *task) {
    pthread_mutex_lock(&task->join_lock);
    if (!task->is_joinable)
        task_condition_wait(&task->has_ended, &task->join_lock, NO_DEADLINE);
    pthread_mutex_unlock(&task->join_lock);
    __tsan_destroy_fiber(task->context.fiber);
    munmap(task->stack, STACK_BYTES);
    free(task);
}

void task_yield() {
    Task *task = get_current_task();
    if (task->function && scheduler.ready_count)
        suspend_task(task, 0);
}

static void remove_waiter(TaskCondition *condition, const TaskWaiter *waiter) {
    TaskWaiter *previous = nullptr, **link = &condition->first;
    while (*link != waiter) {
        previous = *link;
        link = &previous->next;
    }
    *link = waiter->next;
    if (condition->last == waiter)
        condition->last = previous;
}

bool task_condition_wait(TaskCondition *condition, pthread_mutex_t *mutex, int64_t deadline_us) {
    TaskWaiter waiter = {.task = get_current_task()};
    TaskWaiter *volatile link = &waiter; /* GCC cannot see that the waiter leaves the list before the return */
    *(condition->first ? &condition->last->next : &condition->first) = link;
    condition->last = link;
    while (!waiter.is_signaled && monotonic_now() < deadline_us) {
        pthread_mutex_unlock(mutex);
        suspend_task(waiter.task, deadline_us);
        pthread_mutex_lock(mutex);
    }
    if (!waiter.is_signaled)
        remove_waiter(condition, &waiter);
    return waiter.is_signaled; // NOLINT(clang-analyzer-core.StackAddressEscape): it has left the list
}

bool task_condition_signal(TaskCondition *condition) {
    TaskWaiter *waiter = condition->first;
    if (!waiter)
        return false;
    remove_waiter(condition, waiter);
    waiter->is_signaled = true;
    resume_task(waiter->task);
    return true;
}

void task_condition_broadcast(TaskCondition *condition) {
    while (task_condition_signal(condition))
        continue;
}
