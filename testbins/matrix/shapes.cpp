// What C++ adds to debug information: local, generic and nameless functions, clones and cold parts.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace {
struct Shape {
    virtual ~Shape() {}
    virtual double area() const = 0;
    bool operator<(const Shape &other) const { return area() < other.area(); }
};

struct Square : Shape {
    double side;
    explicit Square(double side) : side(side) {}
    double area() const override { return side * side; }
};
}

namespace tally {
template <typename Key> __attribute__((noinline)) size_t distinct(const std::vector<Key> &keys)
{
    std::map<Key, int> counts;

    for (const Key &key : keys)
        counts[key]++;
    return counts.size();
}

__attribute__((noinline)) int plain(int number) { return number * 3; }
}

static __attribute__((noinline)) int checked(const int *number, int bound)
{
    if (*number > bound)
        throw std::out_of_range("too many");
    return *number;
}

int main(int argc, char **argv)
{
    std::vector<std::string> words(argv, argv + argc);
    std::vector<Square> squares;
    std::function<void(const std::string &)> add = [&](const std::string &word) { squares.emplace_back(word.size()); };

    std::for_each(words.begin(), words.end(), add);
    std::sort(squares.begin(), squares.end());
    std::printf("%zu %d\n", tally::distinct(words), tally::plain(checked(&argc, 9)));
}
