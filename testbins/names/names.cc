// Each "short:" comment gives the short name of a function here.
#include <cstdio>
#include <execinfo.h>
#include <string>
#include <vector>

namespace {
template <class T> T hidden(T value) { return value; } // short: (anonymous namespace)::hidden
}

namespace ns {
template <class T> struct box {
    box() {}                                         // short: ns::box::box
    ~box() {}                                        // short: ns::box::~box
    bool operator<(const box &) const { return 0; }  // short: ns::box::operator<
    template <class U> void operator<<(U) {}         // short: ns::box::operator<<
    void operator()(int) && {}                       // short: ns::box::operator()
    box *operator->() { return this; }               // short: ns::box::operator->
    operator std::vector<T>() { return {}; }         // short: ns::box::operator std::vector
    template <class U> operator U *() { return 0; }  // short: ns::box::operator char*
};

std::string tagged() { return ""; } // short: ns::tagged

template <int N> void (*returns_function(int))(long) { return 0; } // short: ns::returns_function

template <class T> // short: ns::chosen
typename std::enable_if<std::is_integral<T>::value && (sizeof(T) > 2), T>::type chosen(T value)
{
    void *frames[1];

    backtrace_symbols_fd(frames, backtrace(frames, 1), 1);
    return value;
}

template <class T> int outer(T value) // short: ns::outer::{lambda#1}::operator()
{
    return [](auto inner, std::vector<int> *) { return inner; }(value, nullptr);
}

struct first { virtual void a() {} };
struct second { virtual void b(int) {} };
struct both : first, second { void b(int) override {} }; // short: non-virtual thunk to ns::both::b
}

int main()
{
    ns::box<int> box;
    ns::both both;
    std::vector<int> numbers = box.operator std::vector<int>();

    numbers.push_back(hidden(1)); // short: std::vector::push_back
    box << (box < box);
    ns::box<int>()(box.operator->() != nullptr);
    box.operator char *();
    ns::tagged();
    ns::returns_function<3>(1);
    return ns::chosen(0) + ns::outer(0);
}
