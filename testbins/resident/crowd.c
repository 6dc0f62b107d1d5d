/*
 * Usage: crowd COUNT COMMAND...
 * Forks that many processes, lists each in crowd.txt as "PID ADDRESS-OF-MAIN", and becomes the command.
 * They end when it does.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    FILE *list = fopen("crowd.txt", "w");
    int lifeline[2];
    char byte;

    if (argc < 3 || !list || pipe(lifeline) != 0)
        return 2;

    for (int i = 0; i < atoi(argv[1]); i++) {
        pid_t child = fork();

        if (child == 0) {
            close(lifeline[1]);
            _exit(read(lifeline[0], &byte, 1) != 0);
        }
        fprintf(list, "%d %p\n", child, (void *)main);
    }

    fclose(list);
    execvp(argv[2], argv + 2);
    return 127;
}
