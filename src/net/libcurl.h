/* libcurl, loaded when it is first needed. With the thirty libraries that it brings, linking it would add 7 ms and
 * 5 MiB to every start of berth, though only the commands that reach a cluster over the network use it. */
#pragma once
#include <curl/curl.h>
#include <glib.h>
#include <stdbool.h>

#define LIBCURL_FUNCTIONS(X) \
    X(global_init) \
    X(version_info) \
    X(easy_init) \
    X(easy_cleanup) \
    X(easy_setopt) \
    X(easy_getinfo) \
    X(easy_strerror) \
    X(multi_init) \
    X(multi_cleanup) \
    X(multi_setopt) \
    X(multi_add_handle) \
    X(multi_remove_handle) \
    X(multi_socket_action) \
    X(multi_info_read)

/* libcurl.easy_init is curl_easy_init, with the type that the header gives it. */
typedef struct {
#define LIBCURL_MEMBER(name) __typeof__(curl_##name) *name;
    LIBCURL_FUNCTIONS(LIBCURL_MEMBER)
#undef LIBCURL_MEMBER
} Libcurl;

extern Libcurl libcurl;

/* Fills libcurl in, once. */
bool libcurl_load(GError **error);

/* Sets an option. The compiler checks value against it as it does for curl_easy_setopt, whose macro calls whatever has
 * that name in its scope. */
#define libcurl_set(easy, option, value) \
    __extension__({ \
        _Pragma("GCC diagnostic push") \
            _Pragma("GCC diagnostic ignored \"-Wshadow\"") __typeof__(libcurl.easy_setopt) curl_easy_setopt = \
                libcurl.easy_setopt; \
        _Pragma("GCC diagnostic pop") curl_easy_setopt(easy, option, value); \
    })
