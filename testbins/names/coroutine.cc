// gcc gives the body of serve() a mangled name with a dot inside it.
#include <coroutine>

struct Task {
    struct promise_type {
        Task get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};

Task serve(volatile int *state)
{
    *state = 1;
    co_await std::suspend_always{};
    *state = 2;
}
