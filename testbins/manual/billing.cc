// The program of elf-stack's manual. Its argument says how it fails.
#include <map>
#include <pthread.h>
#include <stdexcept>
#include <string>

struct Config {
    std::map<std::string, int> values;

    int get(const std::string &key) const
    {
        if (!values.count(key))
            throw std::out_of_range("no such key: " + key);
        return values.at(key);
    }
};

struct Order {
    long id, price;
};

pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t both;

int start(const Config &config) { return config.get("tls_cert"); }

long total(const Order *order, int count) { return order->price * count; }

void *flush(void *)
{
    pthread_setname_np(pthread_self(), "flush");
    pthread_mutex_lock(&journal);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&ledger);
    return nullptr;
}

void pay()
{
    pthread_t thread;

    pthread_barrier_init(&both, nullptr, 2);
    pthread_mutex_lock(&ledger);
    pthread_create(&thread, nullptr, flush, nullptr);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&journal);
}

int main(int argc, char **argv)
{
    std::string mode = argv[argc - 1];

    if (mode == "--total")
        return total(nullptr, 3);
    if (mode == "--pay")
        pay();
    return start(Config());
}
