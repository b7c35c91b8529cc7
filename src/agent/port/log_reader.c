#include "agent/port/log_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/port/log_files.h"
#include "base/bytes.h"
#include "base/error.h"

enum { BLOCK = 32 * 1024, TIME_DIGITS = 9 };

/* It is held open, so its inode is not given to another. */
typedef struct {
    int fd;
    ino_t inode;
    off_t size; /* When it was opened. */
} LogFile;

struct LogReader {
    char *path;
    LogQuery query;
    GArray *files; /* Oldest first. */
    guint at;      /* The file and the place in it that are read next; while seeking, last. */
    off_t offset;
    uint64_t ends_to_pass; /* While it seeks the tail, backwards: how many more ends of lines. */
    GString *line;         /* As much of one as was read. */
    bool is_within_line;   /* Of the output. */
    uint64_t bytes_left;
};

static LogFile *file_at(const LogReader *reader, guint index)
{
    return &g_array_index(reader->files, LogFile, index);
}

static void close_file(void *file)
{
    close(((LogFile *)file)->fd);
}

/* One that has just been removed is no error. */
static bool add_file(LogReader *reader, const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || error_set(error, BERTH_ERROR_IO, "cannot open %s: %s", path, g_strerror(errno));
    struct stat facts = {0};
    fstat(fd, &facts);
    g_array_append_vals(reader->files, &(LogFile){fd, facts.st_ino, facts.st_size}, 1);
    return true;
}

LogReader *log_reader_new(const char *path, const LogQuery *query, GError **error)
{
    LogReader *reader = g_new(LogReader, 1);
    *reader = (LogReader){
        .path = g_strdup(path),
        .query = *query,
        .files = g_array_new(FALSE, FALSE, sizeof(LogFile)),
        .line = g_string_new(NULL),
        .bytes_left = query->most_bytes ? (uint64_t)query->most_bytes : UINT64_MAX,
    };
    g_array_set_clear_func(reader->files, close_file);
    g_auto(Arena) arena = {0};
    LogFiles names = log_files_list(&arena, path);
    for (size_t i = query->tail < 0 && names.n ? names.n - 1 : 0; i < names.n; i++) {
        if (!add_file(reader, names.items[i], error)) {
            log_reader_free(reader);
            return NULL;
        }
    }
    if (query->tail >= 0 && reader->files->len) {
        reader->at = reader->files->len - 1;
        reader->offset = file_at(reader, reader->at)->size;
        reader->ends_to_pass = (uint64_t)query->tail + 1;
    }
    return reader;
}

void log_reader_free(LogReader *reader)
{
    if (!reader)
        return;
    g_array_unref(reader->files);
    g_string_free(reader->line, TRUE);
    g_free(reader->path);
    g_free(reader);
}

/* Lines. */

static void emit(LogReader *reader, GString *out, Bytes text)
{
    size_t size = MIN(text.size, reader->bytes_left);
    g_string_append_len(out, text.data, (ssize_t)size);
    reader->bytes_left -= size;
}

/* The runtime drops the zeros at the end of a fraction. The kubelet puts them back, so that lines align. */
static void emit_time(LogReader *reader, GString *out, const char *time)
{
    int whole = (int)strspn(time, G_CSET_DIGITS "T:-");
    whole = MIN(whole, (int)strlen("2006-01-02T15:04:05"));
    const char *fraction = time + whole + (time[whole] == '.');
    int digits = (int)strspn(fraction, G_CSET_DIGITS), shown = MIN(digits, TIME_DIGITS);
    char text[64];
    g_snprintf(text, sizeof text, "%.*s.%.*s%.*s%.6s ", whole, time, shown, fraction, TIME_DIGITS - shown, "000000000",
               fraction + digits);
    emit(reader, out, bytes_of_text(text));
}

/* Ends the word at *rest with a NUL, and moves past it. NULL if no space follows. */
static const char *take_word(char **rest, const char *end)
{
    char *word = *rest, *space = memchr(word, ' ', end - word);
    if (!space)
        return NULL;
    *space = '\0';
    *rest = space + 1;
    return word;
}

/* end is past its newline. What is not in the runtime's form is left out. */
static void emit_line(LogReader *reader, GString *out, char *text, const char *end)
{
    const char *time = take_word(&text, end), *stream = take_word(&text, end), *tags = take_word(&text, end);
    Instant written = INSTANT_NEVER;
    if (!tags || !(g_str_equal(stream, "stdout") || g_str_equal(stream, "stderr")))
        return;
    if (reader->query.since && (!instant_parse(time, &written) || written < reader->query.since))
        return;
    if (reader->query.shows_times && !reader->is_within_line)
        emit_time(reader, out, time);
    reader->is_within_line = *tags == 'P';
    emit(reader, out, (Bytes){text, end - text - reader->is_within_line});
}

static void emit_lines(LogReader *reader, GString *out, Bytes block)
{
    GString *pending = g_string_append_len(reader->line, block.data, (ssize_t)block.size);
    char *start = pending->str, *end = start + pending->len;
    for (char *next = end - block.size; (next = memchr(next, '\n', end - next)); start = next)
        emit_line(reader, out, start, ++next);
    g_string_erase(pending, 0, start - pending->str);
}

/* Files. */

static ssize_t read_block(const LogReader *reader, char *block, size_t size, off_t offset, GError **error)
{
    ssize_t got = pread(file_at(reader, reader->at)->fd, block, size, offset);
    if (got < 0)
        error_set(error, BERTH_ERROR_IO, "cannot read %s: %s", reader->path, g_strerror(errno));
    return got;
}

static LogProgress seek_tail(LogReader *reader, GError **error)
{
    if (reader->offset == 0) {
        if (reader->at == 0)
            reader->ends_to_pass = 0;
        else
            reader->offset = file_at(reader, --reader->at)->size;
        return READING_GOES_ON;
    }
    char block[BLOCK];
    off_t size = MIN(reader->offset, BLOCK);
    reader->offset -= size;
    if ((size = read_block(reader, block, size, reader->offset, error)) < 0)
        return READING_FAILED;
    const char *end = block + size;
    while (reader->ends_to_pass && (end = memrchr(block, '\n', end - block)))
        reader->ends_to_pass--;
    if (end)
        reader->offset += end + 1 - block;
    return READING_GOES_ON;
}

/* The runtime makes a new file before it lets go of the old. Only once it has written to it is the old one whole. */
static bool add_successor(LogReader *reader, GError **error)
{
    ino_t own = reader->files->len ? file_at(reader, reader->at)->inode : 0;
    struct stat facts;
    if (stat(reader->path, &facts) == 0 && facts.st_ino == own) {
        if (facts.st_size < reader->offset) { /* Someone has emptied it. */
            reader->offset = 0;
            g_string_truncate(reader->line, 0);
        }
        return true;
    }
    g_auto(Arena) arena = {0};
    LogFiles names = log_files_list(&arena, reader->path);
    const char *next = NULL;
    for (size_t i = names.n; i-- > 0;) {
        if (stat(names.items[i], &facts) != 0)
            continue;
        if (facts.st_ino == own)
            break;
        if (facts.st_size > 0)
            next = names.items[i];
    }
    return !next || add_file(reader, next, error);
}

static LogProgress at_end_of_file(LogReader *reader, GError **error)
{
    guint n_files = reader->files->len;
    if (reader->at + 1 < n_files) {
        g_array_remove_range(reader->files, 0, reader->at + 1);
        reader->at = 0;
        reader->offset = 0;
        g_string_truncate(reader->line, 0);
        return READING_GOES_ON;
    }
    if (!reader->query.follows)
        return READING_DONE;
    if (!add_successor(reader, error))
        return READING_FAILED;
    return reader->files->len > n_files ? READING_GOES_ON : READING_WAITS;
}

LogProgress log_reader_next(LogReader *reader, GString *out, GError **error)
{
    if (reader->ends_to_pass)
        return seek_tail(reader, error);
    if (reader->files->len == 0)
        return at_end_of_file(reader, error);
    char block[BLOCK];
    off_t room = reader->query.follows ? BLOCK : MIN(BLOCK, file_at(reader, reader->at)->size - reader->offset);
    ssize_t size = read_block(reader, block, room, reader->offset, error);
    if (size <= 0)
        return size < 0 ? READING_FAILED : at_end_of_file(reader, error);
    reader->offset += size;
    emit_lines(reader, out, (Bytes){block, size});
    return reader->bytes_left ? READING_GOES_ON : READING_DONE;
}
