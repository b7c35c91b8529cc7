#include "net/libcurl.h"

#include <dlfcn.h>

#include "base/error.h"

enum { OLDEST_VERSION = CURL_VERSION_BITS(7, 87, 0) };

Libcurl libcurl;

static bool find_functions(void *library)
{
#define FIND(name) &&(libcurl.name = (__typeof__(libcurl.name))dlsym(library, "curl_" #name))
    return library LIBCURL_FUNCTIONS(FIND);
#undef FIND
}

bool libcurl_load(GError **error)
{
    static bool is_loaded;
    if (is_loaded)
        return true;
    if (!find_functions(dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL)))
        return error_set(error, BERTH_ERROR_IO, "berth needs libcurl (Debian: libcurl4) to reach a cluster: %s",
                         dlerror());
    const curl_version_info_data *version = libcurl.version_info(CURLVERSION_NOW);
    if (version->version_num < OLDEST_VERSION)
        return error_set(error, BERTH_ERROR_IO, "berth needs libcurl 7.87 or later, and found %s", version->version);
    CURLcode code = libcurl.global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK)
        return error_set(error, BERTH_ERROR_IO, "cannot start libcurl: %s", libcurl.easy_strerror(code));
    is_loaded = true;
    return true;
}
