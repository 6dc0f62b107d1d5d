// As calls.c, for C++: templates, overloads, and functions that have no linkage name.
#include <cstdio>

static volatile unsigned long counts[6];
static volatile int sink;

namespace shop {
template <class T> struct Cart {
    Cart() { counts[0]++; }
    template <class U> T total(U extra) const { counts[1]++; return T(sink + extra); }
};

inline void add(int value) { counts[2]++; sink = value; }
inline void add(double value) { counts[3]++; sink = int(value); }

namespace {
int hidden(int value) { counts[4]++; return value + sink; }
}
}

static int hidden(int value) { counts[5]++; return value - sink; }

int main(int argc, char **)
{
    for (int i = 0; i < 7 * argc; i++) {
        sink = shop::Cart<int>().total(i) + shop::hidden(i);
        shop::add(i);
        if (i % 3 == 0) {
            sink = int(shop::Cart<long>().total('x')) + hidden(i);
            shop::add(1.5 * i);
        }
    }

    std::printf("shop::Cart::Cart %lu\nshop::Cart::total %lu\n", counts[0], counts[1]);
    std::printf("shop::add(int) %lu\n_ZN4shop3addEd %lu\n", counts[2], counts[3]);
    std::printf("shop::add %lu\nshop::hidden %lu\nhidden %lu\n", counts[2] + counts[3], counts[4], counts[5]);
}
