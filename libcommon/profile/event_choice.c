#include "profile/event_choice.h"

#include <stdlib.h>

#include "base/hash.h"

void event_choice_deinit(struct event_choice *choice)
{
    for (size_t i = 0; i < choice->events.count; i++)
        free(choice->events.items[i].plain_name);

    free(choice->events.items);
    text_map_deinit(&choice->families);
    text_map_deinit(&choice->full_names);
    number_map_deinit(&choice->last_counts);
}

/* Families */

/* "cpu_core/cycles/P" is "cycles:P". In "cycles/period=9/" the event comes first, and no PMU. */
static char *plain_name_of(const char *name)
{
    struct text rest = text_of(name);
    struct text unit = text_take_field(&rest, '/');
    struct text terms = text_take_field(&rest, '/');

    if (!terms.size || !(text_is(unit, "cpu") || text_starts_with(unit, "cpu_") ||
                         text_starts_with(unit, "armv") || text_starts_with(unit, "apple_")))
        return must_strdup(name);
    return must_format("%.*s%s%.*s", TEXT_ARGS(terms), rest.size ? ":" : "", TEXT_ARGS(rest));
}

/* A pipe names its events only after it has listed them, so this waits until they are needed. */
static void meet_new_events(struct event_choice *choice)
{
    for (uint32_t i = (uint32_t)choice->events.count; i < choice->header->events.count; i++) {
        const char *name = choice->header->events.items[i].name;
        struct event_state *state = ARRAY_PUSH(&choice->events);

        *state = (struct event_state){i, plain_name_of(name)};

        /* An event that was asked for twice counts the same things twice. */
        if (strcmp(name, state->plain_name) == 0 ||
            (*text_map_insert(&choice->full_names, text_of(name)))++)
            continue;

        uint64_t *first = text_map_insert(&choice->families, text_of(state->plain_name));

        *first = *first ? *first : i + 1;
        state->family = (uint32_t)*first - 1;
        choice->events.items[state->family].has_siblings = state->family != i;
    }
}

bool event_choice_includes(const struct event_choice *choice, uint32_t event)
{
    return event == choice->chosen ||
           (choice->is_whole_family && choice->events.items[event].family == choice->chosen);
}

const char *event_choice_name(const struct event_choice *choice, uint32_t event)
{
    const struct event_state *state = &choice->events.items[event];
    bool is_split = choice->chosen != NO_EVENT && !choice->is_whole_family &&
                    choice->events.items[choice->chosen].family == state->family;

    return choice->events.items[state->family].has_siblings && !is_split
               ? state->plain_name
               : choice->header->events.items[event].name;
}

/* Choosing */

static void choose(struct event_choice *choice, uint32_t event, bool is_whole_family)
{
    choice->chosen = is_whole_family ? choice->events.items[event].family : event;
    choice->is_whole_family = is_whole_family;
    choice->has_changed = true;
}

/* An exact name wins over one with modifiers, and an event's own name over its family's. */
static bool choose_named(struct event_choice *choice, const char *name)
{
    for (unsigned rank = 0; rank < 4; rank++) {
        for (uint32_t i = 0; i < choice->events.count; i++) {
            const char *known = rank % 2 ? choice->events.items[i].plain_name
                                         : choice->header->events.items[i].name;

            if (rank < 2 ? strcmp(known, name) == 0 : perf_event_is_named(known, name)) {
                choose(choice, i, rank % 2);
                return true;
            }
        }
    }
    return false;
}

static bool choose_wanted(struct event_choice *choice)
{
    choice->is_final = true;
    if (choice->wanted)
        return choose_named(choice, choice->wanted);
    return choose_named(choice, OFF_CPU_EVENT) || choose_named(choice, "sched:sched_switch") ||
           choose_named(choice, "context-switches") || choose_named(choice, "cs");
}

bool event_choice_needs_switches(const struct event_choice *choice)
{
    return choice->wants_off_cpu && choice->chosen != NO_EVENT &&
           !perf_event_is_off_cpu(&choice->header->events.items[choice->chosen]);
}

bool event_choice_check(struct event_choice *choice, struct error *error)
{
    const struct perf_header *header = choice->header;
    CLEANUP(buffer_deinit) struct buffer names = {0};

    meet_new_events(choice);
    if (!choice->wanted && !choice->wants_off_cpu)
        return true;

    bool is_found = choice->chosen != NO_EVENT || choose_wanted(choice);

    if (is_found && (header->has_switches || !event_choice_needs_switches(choice)))
        return true;
    if (is_found || !choice->wanted)
        return FAIL(error, "does not say how long its threads waited; record with --off-cpu, or "
                           "with -e sched:sched_switch --switch-events");

    for (size_t i = 0; i < header->events.count; i++) {
        if (!header->events.items[i].is_dummy)
            buffer_format(&names, "%s%s", names.size ? ", " : "", header->events.items[i].name);
    }
    return FAIL(error, "has no event %s, only %s", choice->wanted, buffer_string(&names));
}

/* Samples */

static bool count_sample(struct event_choice *choice, uint32_t event)
{
    struct event_state *state = &choice->events.items[event];

    if (state->samples++ == 0 && !choice->is_final) {
        if (choice->wanted || choice->wants_off_cpu)
            choose_wanted(choice);
        else if (state->family < choice->chosen)
            choose(choice, event, true);
    }
    return event_choice_includes(choice, event);
}

/* A counter belongs to one processor. One that children inherit is also each thread's own. */
static uint64_t count_since_last(struct event_choice *choice, const struct perf_event *event,
                                 uint32_t thread, struct perf_counter counter)
{
    uint64_t key =
        event->is_inherited ? hash64(&counter.id, sizeof counter.id, thread) : counter.id;
    uint64_t last = number_map_get(&choice->last_counts, key);

    last -= last != 0;
    number_map_put(&choice->last_counts, key, add_or_saturate(counter.value, 1));
    return counter.value >= last ? counter.value - last : counter.value;
}

bool event_choice_take(struct event_choice *choice, uint32_t event, struct perf_sample *fields)
{
    const struct perf_header *header = choice->header;
    const struct perf_event *leader = &header->events.items[event];
    struct cursor counters = cursor_over(fields->counters, header->big_endian);
    struct perf_counter counter;
    bool is_chosen = false;

    if (choice->events.count < header->events.count)
        meet_new_events(choice);
    if (!counters.bytes.size)
        return count_sample(choice, event);

    while (perf_counter_next(leader, &counters, &counter)) {
        uint64_t member = number_map_get(&header->event_by_id, counter.id);
        uint64_t period = member ? count_since_last(choice, leader, fields->thread, counter) : 0;

        if (period && count_sample(choice, (uint32_t)member - 1)) {
            fields->period = period;
            is_chosen = true;
        }
    }
    return is_chosen;
}
