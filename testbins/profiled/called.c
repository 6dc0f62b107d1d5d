/* It never runs. Tests write recordings whose stacks are made of its marks. */
#define HERE(mark) __asm__(#mark ": nop")
#define RETURN_POINT(mark) __asm__(#mark ":")

#ifdef OTHER
const int differs = 1;
#endif

static inline __attribute__((always_inline)) void mix(void)
{
    HERE(in_mix);
}

void hash(void)
{
    HERE(in_hash);
    HERE(later_in_hash);
    mix();
}

void parse(void)
{
    HERE(in_parse);
    hash(); RETURN_POINT(from_parse);
}

void read_input(void) __attribute__((alias("parse")));

void store(void)
{
    HERE(in_store);
    hash(); RETURN_POINT(from_store);
}

void walk(void)
{
    walk(); RETURN_POINT(in_walk);
    hash(); RETURN_POINT(from_walk);
}

int main(void)
{
    parse(); RETURN_POINT(to_parse);
    store(); RETURN_POINT(to_store);
    walk(); RETURN_POINT(to_walk);
}
