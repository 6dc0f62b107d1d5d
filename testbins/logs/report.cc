/*
 * Has a library print its stack: build it with -DGLOG, -DABSEIL, -DBOOST, -DLLVM, -DTORCH or
 * -DJEMALLOC. With an argument it faults instead. The lines that a right answer names end in a
 * marker, and each is followed by a statement on another line.
 */
#include <cstdio>
#include <cstdlib>

#if defined GLOG
#include <glog/logging.h>
#define INSTALL(program) google::InitGoogleLogging(program), google::InstallFailureSignalHandler()
#define PRINT_STACK() LOG(FATAL) << "stop"
#elif defined ABSEIL
#include <absl/debugging/failure_signal_handler.h>
#include <absl/debugging/symbolize.h>
#define INSTALL(program) absl::InitializeSymbolizer(program), absl::InstallFailureSignalHandler({})
#define PRINT_STACK() abort()
#elif defined BOOST
#include <boost/stacktrace.hpp>
#include <iostream>
#define PRINT_STACK() std::cout << boost::stacktrace::stacktrace()
#elif defined TORCH
#include <string>
namespace c10 {
std::string get_backtrace(size_t skipped, size_t most, bool skips_python);
}
#define PRINT_STACK() puts(c10::get_backtrace(0, 64, true).c_str())
#elif defined LLVM
/* These spare the tests LLVM's headers. */
namespace llvm {
class raw_ostream;
struct StringRef {
    const char *data;
    size_t size;
};
raw_ostream &errs();
namespace sys {
void PrintStackTrace(raw_ostream &, int);
void PrintStackTraceOnErrorSignal(StringRef, bool);
} // namespace sys
} // namespace llvm
#define INSTALL(program) llvm::sys::PrintStackTraceOnErrorSignal({}, false)
#define PRINT_STACK() llvm::sys::PrintStackTrace(llvm::errs(), 0)
#else
#define PRINT_STACK() sink = (long)malloc(1 << 20)
#endif

#define KEPT __attribute__((noinline))

volatile long sink;
int *volatile nowhere;

namespace shop {

/* A return address that is wrongly taken for the fault lands here. */
KEPT void bystander()
{
    sink = 1;
}

KEPT int load(int *place)
{
    return *place; /* @load */
}

template <class Item> struct basket {
    KEPT void add(Item faults)
    {
        if (faults)
            sink = load(nowhere); /* @faulty */
        else
            PRINT_STACK(); /* @add */
        sink += 2;
    }
};

KEPT void pay(bool faults)
{
#ifdef REBUILT
    sink = sink * 3 + 1;
#endif
    basket<long>().add(faults); /* @pay */
    sink += 3;
}

KEPT void visit(bool faults)
{
    pay(faults); /* @visit */
    sink += 4;
}

} // namespace shop

int main(int argc, char **argv)
{
#ifdef INSTALL
    INSTALL(argv[0]);
#endif
    shop::visit(argc > 1); /* @main */
    shop::bystander();
}
