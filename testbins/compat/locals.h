void keep(void *address);

static inline __attribute__((always_inline)) int borrow(int count)
{
    char scratch[7];

    keep(scratch);
    return count + 1;
}
