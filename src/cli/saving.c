#include "cli/saving.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

static bool cannot_write(const char *path, int cause, GError **error)
{
    return error_set(error, BERTH_ERROR_IO, "cannot write %s: %s", path, g_strerror(cause));
}

/* A device or a pipe, which a new file must not replace. */
static bool is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

bool saving_check(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return cannot_write(path, EISDIR, error);
    if (!*path)
        return error_set(error, BERTH_ERROR_USAGE, "the name of the file is empty");
    return access(g_file_test(path, G_FILE_TEST_EXISTS) ? path : folder, W_OK) == 0 || cannot_write(path, errno, error);
}

static bool write_to_stream(const char *path, const GString *text, GError **error)
{
    FILE *stream = fopen(path, "we");
    if (!stream)
        return cannot_write(path, errno, error);
    bool is_written = fwrite(text->str, 1, text->len, stream) == text->len;
    return (fclose(stream) == 0 && is_written) || cannot_write(path, errno, error);
}

bool saving_write(const char *path, const GString *text, GError **error)
{
    if (is_stream(path))
        return write_to_stream(path, text, error);
    g_autofree char *target = realpath(path, NULL); /* A link stays a link. */
    if (g_file_set_contents_full(target ? target : path, text->str, (gssize)text->len,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, error))
        return true;
    g_prefix_error(error, "cannot write %s: ", path);
    return false;
}
