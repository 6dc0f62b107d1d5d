#include "index/footprint.h"

#include "index/state.h"

size_t index_footprint(const struct index *index)
{
    if (!index)
        return 0;

    /* An index that is still being built grows in step with its debug information. */
    return sizeof *index + index->storage.total + index->built.capacity +
           (index->builder ? index->builder->survey.size : 0) + index_footprint(index->companion);
}
