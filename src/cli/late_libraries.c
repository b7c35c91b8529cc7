#include "cli/late_libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/error.h"

/* A page of their own, so that once filled they can be as read-only as the linker's. */
__attribute__((used, aligned(4096))) void *late_slots[LATE_SLOTS];

bool late_libraries_load(GError **error)
{
    void *library = NULL;
    for (size_t i = 0; late_functions[i].name; i++) {
        const LateFunction *function = &late_functions[i];
        if (i == 0 || !g_str_equal(function->library, late_functions[i - 1].library))
            library = dlopen(function->library, RTLD_NOW);
        late_slots[i] = library ? dlsym(library, function->name) : NULL;
        if (!late_slots[i])
            return error_set(error, BERTH_ERROR_IO, "cannot load a library that this command needs: %s", dlerror());
    }
    if (library && mprotect(late_slots, sizeof late_slots, PROT_READ) != 0)
        return error_set(error, BERTH_ERROR_IO, "cannot protect the libraries' addresses: %s", g_strerror(errno));
    return true;
}
