// As values.c, for C++ and its library.
#include <array>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

volatile long sink, *volatile nowhere;

namespace shop {
enum class Color { Red, Green };

struct Base {
    int id = 12;
};

struct Left : virtual Base {
    int left = 1;
};

struct Job : Base {
    std::string owner = "a name too long to fit in place";
    Color color = Color::Green;
    static int started;

    __attribute__((noinline)) void step_fault(const std::string &key, int &&spare)
    {
        /* => step_fault key @0x*: "short" */
        /* => step_fault spare @0x*: 5 */
        *nowhere = 1;
        KEEP(&key);
        KEEP(&spare);
        KEEP(this);
    }
};

int Job::started = 4;
}

int main()
{
    /* => main brief "short" */
    /* => main with_nul "a\000b" */
    /* => main wide L"wide" */
    /* => main view "vie" */
    /* => main sizes std::vector of length 3, capacity 3 = {4, 5, 6} */
    /* => main none std::vector of length 0, capacity 0 */
    /* => main words std::vector of length 2, capacity 2 = {"one", "two"} */
    /* => main job {<shop::Base> = {id = 12}, owner = "a name too long to fit in place", color = shop::Color::Green} */
    /* => main left {<shop::Base> = {id = 12}, _vptr*Left = 0x*, left = 1} */
    /* => main some std::optional<int> = {[contained value] = 8} */
    /* => main named std::optional<*> = {[contained value] = "name"} */
    /* => main nothing std::optional<int> [no contained value] */
    /* => main owned std::unique_ptr<shop::Base> = {get() = 0x*} */
    /* => main shared std::shared_ptr<int> (use count 2, weak count 1) = {get() = 0x*} */
    /* => main empty std::shared_ptr<int> (empty) = {get() = 0x0} */
    /* gnu> main flags std::vector<bool> of length 3 = {true, false, true} */
    /* gnu> main ages std::map with 4 elements = {["a"] = 1, ["b"] = 2, ["c"] = 3, ["d"] = 4} */
    /* gnu> main primes std::set with 5 elements = {[0] = 2, [1] = 3, [2] = 5, [3] = 7, [4] = 11} */
    /* gnu> main table std::unordered_map with 1 element = {[1] = 2.5} */
    /* gnu> main queue std::list with 2 elements = {[0] = 8, [1] = 9} */
    /* gnu> main both std::deque with 3 elements = {0, 1, 2} */
    std::string brief = "short";
    std::string with_nul("a\0b", 3);
    std::wstring wide = L"wide";
    std::string_view view("view", 3);
    std::vector<int> sizes{4, 5, 6};
    std::vector<int> none;
    std::vector<std::string> words{"one", "two"};
    shop::Job job;
    shop::Left left;
    std::optional<int> some = 8;
    std::optional<std::string> named = "name";
    std::optional<int> nothing;
    auto owned = std::make_unique<shop::Base>();
    auto shared = std::make_shared<int>(21);
    auto second = shared;
    std::weak_ptr<int> weak = shared;
    std::shared_ptr<int> empty;
    std::array<int, 2> fixed{1, 2};
    std::vector<bool> flags{true, false, true};
    std::map<std::string, int> ages{{"d", 4}, {"b", 2}, {"a", 1}, {"c", 3}};
    std::set<int> primes{7, 2, 11, 3, 5};
    std::unordered_map<int, long double> table{{1, 2.5}};
    std::list<int> queue{8, 9};
    std::deque<int> both{1, 2};
    void *all[] = {&brief,  &with_nul, &wide,  &view,    &sizes, &none,   &words,  &job,
                   &left,   &some,     &named, &nothing, &owned, &shared, &second, &weak,
                   &empty,  &fixed,    &flags, &ages,    &table, &queue,  &primes, &both};

    both.push_front(0);
    KEEP(all);
    job.step_fault(brief, 5);
    KEEP(all);
}
