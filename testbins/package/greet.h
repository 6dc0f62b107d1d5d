#include <stdio.h>

/* Both files describe this type, which gives dwz something to share. */
struct greeting {
    const char *word, *name;
    int count;
    FILE *out;
};

int greet(const struct greeting *greeting);
