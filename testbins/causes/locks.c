/*
 * Threads that wait for locks. It prints the name and ID of each, and then "waiting" once they all
 * sleep. Given "abort", it then aborts.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STEP __attribute__((noinline, used))

pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal, orphan = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER, quiet = PTHREAD_MUTEX_INITIALIZER, *unnamed;
pthread_rwlock_t prices = PTHREAD_RWLOCK_INITIALIZER, catalog = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t never = PTHREAD_COND_INITIALIZER;
pthread_barrier_t all;
pthread_t last_thread;
sem_t started;
int ids[32], count;

static void ready(void) { pthread_barrier_wait(&all); }

/* A cycle of three, through a plain mutex, a robust one and an rwlock. */
STEP void pay(void) { pthread_mutex_lock(&accounts); ready(); pthread_mutex_lock(&journal); }
STEP void audit(void) { pthread_mutex_lock(&journal); ready(); pthread_rwlock_rdlock(&prices); }
STEP void reprice(void) { pthread_rwlock_wrlock(&prices); ready(); pthread_mutex_lock(&accounts); }

/* A cycle of one. */
STEP void relock(void) { pthread_mutex_lock(&own); ready(); pthread_mutex_lock(&own); }

STEP void bystander(void) { ready(); pthread_mutex_lock(&accounts); }
STEP void discount(void) { ready(); pthread_rwlock_wrlock(&prices); }
STEP void browse(void) { pthread_rwlock_rdlock(&catalog); pthread_mutex_lock(unnamed); ready(); sleep(600); }
STEP void publish(void) { ready(); pthread_rwlock_wrlock(&catalog); }
STEP void patient(void) { ready(); pthread_mutex_timedlock(unnamed, &(struct timespec){time(NULL) + 600}); }
STEP void heir(void) { ready(); pthread_mutex_lock(&orphan); }
STEP void idle(void) { pthread_mutex_lock(&quiet); ready(); pthread_cond_wait(&never, &quiet); }

STEP void send_all(void)
{
    static char bytes[4096];
    int ends[2];

    ready();
    if (pipe(ends) == 0 && dup2(ends[1], 57) > 0)
        while (write(57, bytes, sizeof bytes) > 0)
            continue;
}

STEP void *leave_locked(void *unused) { pthread_mutex_lock(&orphan); return unused; }

static const struct role {
    const char *name;
    void (*play)(void);
} roles[] = {{"pay", pay}, {"audit", audit}, {"reprice", reprice}, {"relock", relock},
             {"bystander", bystander}, {"discount", discount}, {"browse", browse},
             {"publish", publish}, {"patient", patient}, {"heir", heir}, {"idle", idle},
             {"send_all", send_all}};

#define ROLE_COUNT (int)(sizeof roles / sizeof *roles)

static void *start(void *argument)
{
    const struct role *role = argument;

    pthread_setname_np(pthread_self(), role->name);
    ids[count] = syscall(SYS_gettid);
    printf("%s %d\n", role->name, ids[count++]);
    sem_post(&started);

    role->play();
    return NULL;
}

static int is_asleep(int id)
{
    char text[256];

    snprintf(text, sizeof text, "/proc/self/task/%d/stat", id);

    FILE *file = fopen(text, "r");
    int asleep = fgets(text, sizeof text, file) && strstr(text, ") S ");

    fclose(file);
    return asleep;
}

int main(int argc, char **argv)
{
    pthread_mutexattr_t robust;

    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&journal, &robust);
    pthread_mutex_init(unnamed = malloc(sizeof *unnamed), NULL);
    pthread_barrier_init(&all, NULL, ROLE_COUNT + 1);
    sem_init(&started, 0, 0);

    pthread_create(&last_thread, NULL, leave_locked, NULL);
    pthread_join(last_thread, NULL);

    for (int i = 0; i < ROLE_COUNT; i++) {
        pthread_create(&last_thread, NULL, start, (void *)&roles[i]);
        sem_wait(&started);
    }
    ready();

    /* One may only doze for a moment, so all must be seen asleep many times in a row. */
    for (int i = 0; i < 5 * ROLE_COUNT; i++) {
        if (!is_asleep(ids[i % ROLE_COUNT])) {
            usleep(1000);
            i = -1;
        }
    }

    puts("waiting");
    fflush(stdout);
    if (strcmp(argv[argc - 1], "abort") == 0)
        abort();
    return pthread_join(last_thread, NULL);
}
