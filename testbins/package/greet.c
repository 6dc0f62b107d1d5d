#include "greet.h"

int greet(const struct greeting *greeting)
{
    return fprintf(greeting->out, "%s, %s (%d)\n", greeting->word, greeting->name, greeting->count);
}
