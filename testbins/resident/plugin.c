/* So small that lld puts all of its segments in one page of the file. */
#ifndef NAME
#define NAME plugin
#endif

char plugin_datum[32] = "the plugin's own datum";

unsigned long NAME(unsigned long x)
{
    return (x ^ 0x7766554433221100UL) * 0x0badc0ffee000009UL + 9;
}
