/* The JSON library's bare event loop: parses a file, and does nothing with its events but count them. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

static int count(void *n_events)
{
    ++*(size_t *)n_events;
    return 1;
}

static int count_boolean(void *n_events, __attribute__((unused)) int boolean)
{
    return count(n_events);
}

static int count_number(void *n_events, __attribute__((unused)) const char *text, __attribute__((unused)) size_t length)
{
    return count(n_events);
}

static int count_string(void *n_events, const unsigned char *text, size_t length)
{
    return count_number(n_events, (const char *)text, length);
}

static const yajl_callbacks callbacks = {
    .yajl_null = count,
    .yajl_boolean = count_boolean,
    .yajl_number = count_number,
    .yajl_string = count_string,
    .yajl_start_map = count,
    .yajl_map_key = count_string,
    .yajl_end_map = count,
    .yajl_start_array = count,
    .yajl_end_array = count,
};

int main(int argc, char **argv)
{
    int descriptor = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    if (descriptor < 0) {
        fputs("usage: bare_json FILE\n", stderr);
        return 2;
    }
    static unsigned char buffer[64 << 10];
    size_t n_events = 0;
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &n_events);
    yajl_config(parser, yajl_dont_validate_strings, 1); /* At its fastest. */
    ssize_t size;
    while ((size = read(descriptor, buffer, sizeof buffer)) > 0 && yajl_parse(parser, buffer, size) == yajl_status_ok)
        continue;
    int status = size == 0 && yajl_complete_parse(parser) == yajl_status_ok ? 0 : 1;
    yajl_free(parser);
    if (status == 0)
        printf("%zu events\n", n_events);
    else
        fprintf(stderr, "cannot read %s as JSON\n", argv[1]);
    return status;
}
