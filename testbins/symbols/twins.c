/* Two functions for a linker to fold. Each is on one line, so that a line names its function. */
__attribute__((noinline)) int first_twin(int x) { return x * 77 + 5; }
__attribute__((noinline)) int second_twin(int x) { return x * 77 + 5; }

int main(int argc, char **argv)
{
    (void)argv;
    return first_twin(argc) + second_twin(argc + 1);
}
