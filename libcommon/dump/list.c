/* The kernel's doubly linked lists, which a crash may have left broken. */
#include "dump/state.h"

/* As many as there can be tasks. */
#define LONGEST_LIST ((size_t)1 << 22)

enum { NEXT = 0, PREVIOUS = 8 };

/* A node counts only if it links back. That also makes it impossible to come to one twice. */
static bool follow(struct dump *dump, uint64_t head, unsigned direction, uint64_t stop,
                   struct address_list *nodes)
{
    size_t most = MIN_OF(LONGEST_LIST, dump->memory.file.stream.identity.size / 32);

    for (uint64_t node = head, next; nodes->count < most; node = next) {
        next = dump_member(dump, node, direction, 8);
        if (next == head || (next == stop && node != head))
            return true;
        if (next == stop || dump_member(dump, next, direction ^ PREVIOUS, 8) != node)
            return false;
        *ARRAY_PUSH(nodes) = next;
    }
    return false;
}

bool dump_read_list(struct dump *dump, uint64_t head, struct address_list *nodes)
{
    size_t first = nodes->count;

    if (follow(dump, head, NEXT, head, nodes) &&
        dump_member(dump, head, PREVIOUS, 8) ==
            (nodes->count > first ? nodes->items[nodes->count - 1] : head))
        return true;

    size_t middle = nodes->count;

    follow(dump, head, PREVIOUS, middle > first ? nodes->items[middle - 1] : head, nodes);

    for (size_t low = middle, high = nodes->count; low + 1 < high; low++, high--) {
        uint64_t node = nodes->items[low];

        nodes->items[low] = nodes->items[high - 1];
        nodes->items[high - 1] = node;
    }
    return false;
}
