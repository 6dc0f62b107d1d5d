#include "base/setting.h"

#include "base/runtime.h"

const char *setting_name(enum setting setting)
{
    const char *const *names = runtime_current()->setting_names;

    return names && names[setting] ? names[setting] : "a setting";
}
