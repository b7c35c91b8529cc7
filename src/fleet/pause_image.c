#include "fleet/pause_image.h"

#include "base/arena.h"
#include "base/bytes.h"

#define MEDIA "application/vnd.oci.image."

#if defined(__x86_64__)
#define ARCHITECTURE "amd64"
#elif defined(__aarch64__)
#define ARCHITECTURE "arm64"
#elif defined(__riscv)
#define ARCHITECTURE "riscv64"
#elif defined(__powerpc64__)
#define ARCHITECTURE "ppc64le"
#else
#define ARCHITECTURE "s390x"
#endif

/* pause/main.c, as the build has compiled it. */
extern const char pause_program[];
extern const size_t pause_program_size;

enum { BLOCK = 512 };

typedef struct {
    char name[100], mode[8], user[8], group[8], size[12], modified[12], checksum[8], type, link[100];
    char magic[6], version[2], unused[247];
} TarHeader;
G_STATIC_ASSERT(sizeof(TarHeader) == BLOCK);

static void pad(GString *tar, size_t count)
{
    while (count-- > 0)
        g_string_append_c(tar, '\0');
}

static void add_file(GString *tar, const char *name, Bytes content)
{
    TarHeader header = {.mode = "0000755",
                        .user = "0",
                        .group = "0",
                        .modified = "0",
                        .type = '0',
                        .magic = "ustar",
                        .version = {'0', '0'}};
    g_strlcpy(header.name, name, sizeof header.name);
    g_snprintf(header.size, sizeof header.size, "%011zo", content.size);
    memset(header.checksum, ' ', sizeof header.checksum);
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const guchar *)&header)[i];
    g_snprintf(header.checksum, sizeof header.checksum, "%06o", sum);
    g_string_append_len(tar, (const char *)&header, sizeof header);
    g_string_append_len(tar, content.data, (gssize)content.size);
    pad(tar, -content.size % BLOCK);
}

static const char *digest_of(Arena *arena, Bytes content)
{
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)content.data, content.size);
    return arena_strdup(arena, digest);
}

/* Returns the members of its descriptor. */
static const char *add_blob(GString *tar, Arena *arena, const char *type, Bytes content)
{
    const char *digest = digest_of(arena, content);
    add_file(tar, arena_printf(arena, "blobs/sha256/%s", digest), content);
    return arena_printf(arena, "\"mediaType\":\"" MEDIA "%s\",\"digest\":\"sha256:%s\",\"size\":%zu", type, digest,
                        content.size);
}

GString *pause_image_archive(void)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GString) files = g_string_new(NULL);
    add_file(files, "pause", (Bytes){pause_program, pause_program_size});
    pad(files, 2 * (size_t)BLOCK);

    GString *tar = g_string_new(NULL);
    const char *layer = add_blob(tar, &arena, "layer.v1.tar", bytes_of_string(files));
    const char *settings = arena_printf(&arena,
                                        "{\"architecture\":\"" ARCHITECTURE "\",\"os\":\"linux\","
                                        "\"config\":{\"User\":\"65535:65535\",\"Entrypoint\":[\"/pause\"]},"
                                        "\"rootfs\":{\"type\":\"layers\",\"diff_ids\":[\"sha256:%s\"]}}",
                                        digest_of(&arena, bytes_of_string(files)));
    const char *manifest = arena_printf(
        &arena, "{\"schemaVersion\":2,\"mediaType\":\"" MEDIA "manifest.v1+json\",\"config\":{%s},\"layers\":[{%s}]}",
        add_blob(tar, &arena, "config.v1+json", bytes_of_text(settings)), layer);
    const char *index = arena_printf(&arena,
                                     "{\"schemaVersion\":2,\"manifests\":[{%s,"
                                     "\"annotations\":{\"io.containerd.image.name\":\"" PAUSE_IMAGE "\"}}]}",
                                     add_blob(tar, &arena, "manifest.v1+json", bytes_of_text(manifest)));
    add_file(tar, "index.json", bytes_of_text(index));
    add_file(tar, "oci-layout", bytes_of_text("{\"imageLayoutVersion\":\"1.0.0\"}"));
    pad(tar, 2 * (size_t)BLOCK);
    return tar;
}
