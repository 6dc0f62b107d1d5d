/* A large function for --gc-sections to drop. Its DWARF stays, at an address that overlaps live code. */
volatile int dead_sink;

void dead_function(void)
{
    dead_sink = 1;
    __asm__ volatile(".fill 0x8000,1,0x90");
    dead_sink = 2;
}

__attribute__((constructor)) void keeps_unit_alive(void)
{
    dead_sink = 3;
}
