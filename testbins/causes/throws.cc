// Dies of the exception that its last argument names. The function step_SCENE is to blame.
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#define STEP __attribute__((noinline, used))

volatile int sink;

namespace shop {

struct no_stock : std::runtime_error {
    using runtime_error::runtime_error;
};

struct tagged {
    virtual ~tagged() = default;
    long tag = 7;
};

struct late : tagged, virtual std::logic_error {
    late() : logic_error("too late") {}
};

struct own_text : std::exception {
    const char *text = "a text of its own";
    const char *what() const noexcept override { return text; }
};

struct bare {};

} // namespace shop

STEP void step_plain(const std::string &item) { throw shop::no_stock(item + " is sold out"); }
STEP void step_bases() { throw shop::late(); }
STEP void step_what() { throw shop::own_text(); }
STEP void step_bare() { throw shop::bare(); }
STEP void step_text() { throw "a literal"; }
STEP void step_number() { throw 42; }
STEP void step_library() { sink = std::vector<int>().at(3); }
STEP void step_noexcept() noexcept { step_plain("item 8"); sink++; }

STEP void step_nested()
{
    try {
        step_plain("item 9");
    } catch (...) {
        throw std::range_error("the second");
    }
}

STEP void step_future()
{
    std::async(std::launch::async, step_plain, "item 10").get();
    sink++;
}

// No exception is the cause of these two.
STEP void step_caught()
{
    try {
        step_plain("item 11");
    } catch (...) {
        sink++;
        abort();
    }
}

STEP void step_terminate()
{
    try {
        step_plain("item 12");
    } catch (...) {
        sink++;
    }
    std::terminate();
}

#define IS(name) (scene == #name)
#define SCENE(name) if (IS(name)) step_##name()

int main(int argc, char **argv)
{
    std::string scene = argv[argc - 1];

    if (IS(handler))
        std::set_terminate([] { sink++; abort(); });
    if (IS(plain) || IS(handler))
        step_plain("item 7");
    if (IS(thread))
        std::thread(step_plain, "item 7").join();

    SCENE(bases); SCENE(what); SCENE(bare); SCENE(text); SCENE(number); SCENE(library);
    SCENE(noexcept); SCENE(nested); SCENE(future); SCENE(caught); SCENE(terminate);
    return sink;
}
