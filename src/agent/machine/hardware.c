#include "agent/machine/hardware.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "api/object.h"
#include "net/file.h"

#define CGROUPS "/sys/fs/cgroup"
#define HUGE_PAGES "/sys/kernel/mm/hugepages"

enum { KIBIBYTE = 1024 };

/* "" for a file that cannot be read. */
static const char *read_text(Arena *arena, const char *path)
{
    char *text = file_read(arena, path, NULL);
    return text ? g_strstrip(text) : "";
}

/* 0 for a file that holds none, as a limit of "max" does. */
static int64_t read_number(Arena *arena, const char *folder, const char *name)
{
    return strtoll(read_text(arena, arena_printf(arena, "%s/%s", folder, name)), NULL, 10);
}

/* The number on the line that starts with key, or 0. */
static int64_t number_after(const char *text, const char *key)
{
    for (const char *found = text; (found = strstr(found, key)); found++) {
        if (found == text || found[-1] == '\n')
            return strtoll(found + strlen(key), NULL, 10);
    }
    return 0;
}

/* As for the kubelet, memory is in use unless it is free, the kernel's, or holds files that nobody has read of late. */
static Level memory_level(Arena *arena)
{
    const char *info = read_text(arena, "/proc/meminfo");
    int64_t total = number_after(info, "MemTotal:");
    int64_t used = number_after(info, "Active:") + number_after(info, "Inactive(anon):") +
                   number_after(info, "Unevictable:") + number_after(info, "Hugetlb:");
    return (Level){MAX(total - used, 0) * KIBIBYTE, total * KIBIBYTE};
}

static Level cgroup_memory_level(Arena *arena, const char *cgroup)
{
    bool is_v2 = access(CGROUPS "/cgroup.controllers", F_OK) == 0;
    const char *folder = arena_printf(arena, "%s%s", is_v2 ? CGROUPS : CGROUPS "/memory", cgroup);
    const char *stat = read_text(arena, arena_printf(arena, "%s/memory.stat", folder));
    int64_t limit = read_number(arena, folder, is_v2 ? "memory.max" : "memory.limit_in_bytes");
    int64_t used = read_number(arena, folder, is_v2 ? "memory.current" : "memory.usage_in_bytes") -
                   number_after(stat, is_v2 ? "inactive_file " : "total_inactive_file ");
    return (Level){MAX(limit - MAX(used, 0), 0), limit};
}

static void read_file_system(const char *folder, Level *bytes, Level *inodes)
{
    struct statvfs room;
    if (!folder || statvfs(folder, &room) != 0)
        return;
    *bytes = (Level){(int64_t)(room.f_bavail * room.f_frsize), (int64_t)(room.f_blocks * room.f_frsize)};
    *inodes = (Level){(int64_t)room.f_ffree, (int64_t)room.f_files};
}

static Level pid_level(Arena *arena)
{
    int64_t ids = read_number(arena, "/proc/sys/kernel", "pid_max");
    int64_t threads = read_number(arena, "/proc/sys/kernel", "threads-max");
    const char *running = strchr(read_text(arena, "/proc/loadavg"), '/');
    int64_t most = MIN(ids, threads);
    return running ? (Level){MAX(most - strtoll(running + 1, NULL, 10), 0), most} : (Level){0};
}

Levels hardware_levels(const LevelSources *sources)
{
    g_auto(Arena) arena = {0};
    Levels levels = {0};
    levels.of[SIGNAL_MEMORY] = memory_level(&arena);
    levels.of[SIGNAL_POD_MEMORY] = cgroup_memory_level(&arena, sources->pod_cgroup);
    /* A cgroup with no limit has a huge one. */
    if (levels.of[SIGNAL_POD_MEMORY].capacity >= levels.of[SIGNAL_MEMORY].capacity)
        levels.of[SIGNAL_POD_MEMORY] = (Level){0};
    read_file_system(sources->root_dir, &levels.of[SIGNAL_NODE_BYTES], &levels.of[SIGNAL_NODE_INODES]);
    read_file_system(sources->image_dir, &levels.of[SIGNAL_IMAGE_BYTES], &levels.of[SIGNAL_IMAGE_INODES]);
    levels.of[SIGNAL_PIDS] = pid_level(&arena);
    return levels;
}

static const char *format_bytes(Arena *arena, int64_t bytes)
{
    return quantity_format(arena, (Quantity){bytes * NANOS_PER_UNIT, QUANTITY_BINARY});
}

static void add_huge_pages(Arena *arena, Value *capacity)
{
    g_autoptr(GDir) sizes = g_dir_open(HUGE_PAGES, 0, NULL);
    for (const char *name; sizes && (name = g_dir_read_name(sizes));) {
        int64_t size = number_after(name, "hugepages-") * KIBIBYTE;
        int64_t count = read_number(arena, arena_printf(arena, HUGE_PAGES "/%s", name), "nr_hugepages");
        value_set_text(arena, capacity, arena_printf(arena, "hugepages-%s", format_bytes(arena, size)),
                       format_bytes(arena, size * count));
    }
}

Value *hardware_capacity(Arena *arena, const char *root_dir)
{
    Level bytes = {0}, inodes;
    read_file_system(root_dir, &bytes, &inodes);
    Value *capacity = value_new(arena, VALUE_MAP);
    value_set_text(arena, capacity, "cpu", arena_printf(arena, "%ld", sysconf(_SC_NPROCESSORS_ONLN)));
    value_set_text(arena, capacity, "memory", format_bytes(arena, memory_level(arena).capacity));
    value_set_text(arena, capacity, "ephemeral-storage", format_bytes(arena, bytes.capacity));
    add_huge_pages(arena, capacity);
    return capacity;
}

/* Kubernetes names them as Go does. */
static const char *architecture_named(const char *machine)
{
    static const char *const names[][2] = {
        {"x86_64", "amd64"}, {"aarch64", "arm64"}, {"armv7l", "arm"}, {"i686", "386"}, {"loongarch64", "loong64"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_str_equal(machine, names[i][0]))
            return names[i][1];
    }
    return machine;
}

Value *hardware_info(Arena *arena)
{
    struct utsname system;
    uname(&system);
    g_autofree char *os = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    const char *machine_id = read_text(arena, "/etc/machine-id");
    const char *uuid = read_text(arena, "/sys/class/dmi/id/product_uuid");
    Value *info = value_new(arena, VALUE_MAP);
    value_set_text(arena, info, "machineID", machine_id);
    value_set_text(arena, info, "systemUUID", *uuid ? uuid : machine_id);
    value_set_text(arena, info, "bootID", read_text(arena, "/proc/sys/kernel/random/boot_id"));
    value_set_text(arena, info, "kernelVersion", arena_strdup(arena, system.release));
    value_set_text(arena, info, "osImage", arena_strdup(arena, os ?: "Unknown"));
    value_set_text(arena, info, "operatingSystem", "linux");
    value_set_text(arena, info, "architecture", architecture_named(arena_strdup(arena, system.machine)));
    value_set_text(arena, info, "kubeletVersion", "v" KUBERNETES_VERSION);
    return info;
}

/* NULL for what is no IP address. */
static const char *address_text(Arena *arena, const struct sockaddr *address)
{
    char text[NI_MAXHOST];
    if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
        return NULL;
    socklen_t size = address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    return getnameinfo(address, size, text, sizeof text, NULL, 0, NI_NUMERICHOST) ? NULL : arena_strdup(arena, text);
}

static struct ifaddrs *list_links(Arena *arena)
{
    struct ifaddrs *links = NULL;
    if (getifaddrs(&links) == 0)
        arena_defer(arena, (GDestroyNotify)freeifaddrs, links);
    return links;
}

static struct addrinfo *resolve(Arena *arena, const char *host, int flags)
{
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, "443", &(struct addrinfo){.ai_flags = flags, .ai_socktype = SOCK_DGRAM}, &found) == 0)
        arena_defer(arena, (GDestroyNotify)freeaddrinfo, found);
    return found;
}

bool hardware_has_address(const char *address)
{
    g_auto(Arena) arena = {0};
    const struct addrinfo *parsed = resolve(&arena, address, AI_NUMERICHOST);
    const char *wanted = parsed ? address_text(&arena, parsed->ai_addr) : "";
    for (const struct ifaddrs *link = list_links(&arena); link; link = link->ifa_next) {
        if (g_strcmp0(address_text(&arena, link->ifa_addr), wanted) == 0)
            return true;
    }
    return false;
}

/* Connecting a datagram socket only looks the route up. */
static const char *address_toward(Arena *arena, const char *server)
{
    g_autoptr(GUri) uri = g_uri_parse(server, G_URI_FLAGS_NONE, NULL);
    const struct addrinfo *peer = uri && g_uri_get_host(uri) ? resolve(arena, g_uri_get_host(uri), 0) : NULL;
    int fd = peer ? socket(peer->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (fd < 0)
        return NULL;
    struct sockaddr_storage own = {0};
    socklen_t size = sizeof own;
    if (connect(fd, peer->ai_addr, peer->ai_addrlen) == 0)
        getsockname(fd, (struct sockaddr *)&own, &size);
    close(fd);
    return address_text(arena, (struct sockaddr *)&own);
}

static const char *address_of_default_route(Arena *arena)
{
    g_auto(GStrv) routes = g_strsplit(read_text(arena, "/proc/net/route"), "\n", -1);
    for (char **route = routes; *route; route++) {
        char name[IF_NAMESIZE], mask[9];
        if (sscanf(*route, "%15s %*s %*s %*s %*s %*s %*s %8s", name, mask) != 2 || !g_str_equal(mask, "00000000"))
            continue;
        for (const struct ifaddrs *link = list_links(arena); link; link = link->ifa_next) {
            if (g_str_equal(link->ifa_name, name) && link->ifa_addr && link->ifa_addr->sa_family == AF_INET)
                return address_text(arena, link->ifa_addr);
        }
    }
    return NULL;
}

const char *hardware_own_address(Arena *arena, const char *server)
{
    const char *toward = address_toward(arena, server);
    if (toward && !g_str_has_prefix(toward, "127.") && !g_str_equal(toward, "::1"))
        return toward;
    return address_of_default_route(arena) ?: toward;
}
