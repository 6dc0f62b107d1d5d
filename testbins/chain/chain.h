/* An inline chain that reports its own frames, through __func__ and __LINE__. */
void probe(const char *, int, const char *, int, const char *, int);
extern volatile int sink;

static inline __attribute__((always_inline)) void leaf(const char *middle_name, int middle_line,
                                                       const char *outer_name, int outer_line)
{
    if (__builtin_expect(sink == 77, 0)) { /* gives the calls more than one range */
        sink = 5;
        __builtin_trap();
    }
    probe(__func__, __LINE__, middle_name, middle_line, outer_name, outer_line);
    sink++;
}

static inline __attribute__((always_inline)) void middle(const char *outer_name, int outer_line)
{
    leaf(__func__, __LINE__, outer_name, outer_line);
    sink++;
}
