// Prints its own backtrace, with each name as the C++ runtime demangles it: "VADDR<TAB>NAME".
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <map>
#include <string>

#define KEPT __attribute__((noinline))

volatile int sink;

KEPT void report()
{
    void *frames[16];
    int count = backtrace(frames, 16);

    for (int i = 0; i < count; i++) {
        Dl_info info;
        char *name = dladdr(frames[i], &info) && info.dli_sname
                         ? abi::__cxa_demangle(info.dli_sname, nullptr, nullptr, nullptr)
                         : nullptr;

        if (name)
            std::printf("%#tx\t%s\n", (char *)frames[i] - (char *)info.dli_fbase - 1, name);
        std::free(name);
    }
}

namespace shop {
template <typename Key, int Size> struct Shelf {
    KEPT Shelf() { *this += Key(); sink = 1; }
    KEPT void operator+=(const Key &) const { report(); sink = 2; }
};

template <typename Work> KEPT std::string run(Work work, std::map<int, long> *)
{
    work(3);
    return "";
}

inline KEPT void open()
{
    run([](auto) KEPT { Shelf<std::string, 4>(); sink = 3; }, nullptr);
}
} // namespace shop

int main()
{
    shop::open();
}
