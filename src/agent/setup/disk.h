/* Files and mounts that containers can reach, and so may change at any moment: nothing here follows their links. */
#pragma once
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "net/file.h"

/* The folder gets exactly this mode if it is new. Those above it that are missing get 0750. */
bool disk_make_folder(const char *path, mode_t mode, GError **error);

/* In place, so that a mount of the file sees it. */
bool disk_write(const char *path, Bytes content, mode_t mode, GError **error);

/* At most size bytes from the end of a regular file, with a NUL after them. NULL if it cannot be read. */
GString *disk_read_end(const char *path, size_t size);

/* Does nothing where one is mounted already. A size of 0 is the kernel's default. */
bool disk_mount_tmpfs(const char *path, int64_t size, GError **error);

/* Makes what is missing of volume/path as folders that anyone may enter. */
bool disk_make_mount_point(const char *volume, const char *path, GError **error);

/* Mounts volume/sub_path on target. What is missing of it is made as folders. A link may not lead out of volume. */
bool disk_mount_sub_path(const char *volume, const char *sub_path, const char *target, GError **error);

bool disk_unmount_below(const char *path, GError **error);

/* These two may take long. They stay on one mount, and give up once *stop is set; stop may be NULL. */
bool disk_remove(const char *path, const atomic_bool *stop, GError **error);
bool disk_share(const char *path, gid_t group, const atomic_bool *stop, GError **error);

/* Whether the top of a tree is as disk_share leaves it. */
bool disk_is_shared(const char *path, gid_t group);
