/* Runs COMMAND... PID on itself, with its idle threads, and prints the longest time that it stood still. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef THREADS
#define THREADS 64
#endif

#ifndef GUARD_SIZE
#define GUARD_SIZE 4096
#endif

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    char pid[16];
    pthread_attr_t attributes;
    pthread_t thread;
    double longest = 0;

    pthread_attr_init(&attributes);
    pthread_attr_setguardsize(&attributes, GUARD_SIZE);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&thread, &attributes, idle, NULL);

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    snprintf(pid, sizeof pid, "%d", getpid());
    for (int i = 1; i < argc; i++)
        argv[i - 1] = argv[i];
    argv[argc - 1] = pid;

    pid_t child = fork();

    if (child == 0) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        _exit(execvp(argv[0], argv));
    }

    for (double last = now(), next; waitpid(child, NULL, WNOHANG) == 0; last = next) {
        usleep(50);
        next = now();
        longest = next - last > longest ? next - last : longest;
    }
    printf("%f\n", longest);
    return 0;
}
