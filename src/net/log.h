/* Structured lines on standard error, for the commands that keep running.
 *
 *   log_info("bound a pod", "pod", key, "node", node->meta.name);
 *
 * The message is a constant. What varies follows in pairs of key and text, which are quoted so that no value can forge
 * a line. A pair whose text is NULL is left out. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef enum { LOG_ERROR, LOG_WARNING, LOG_INFO, LOG_DEBUG } LogLevel;
typedef enum { LOG_TEXT, LOG_JSON } LogFormat;

/* Until this is called, lines are text, and those of LOG_DEBUG are left out. */
void log_configure(LogLevel most_detailed, LogFormat format);
bool log_wants(LogLevel level);

/* words is the message, then the pairs, then NULL. */
void log_write(LogLevel level, const char *const *words);

/* The arguments are not evaluated for a line that is left out. */
#define LOG_AT(level, ...) (log_wants(level) ? log_write(level, (const char *const[]){__VA_ARGS__, 0}) : (void)0)
#define log_error(...) LOG_AT(LOG_ERROR, __VA_ARGS__)
#define log_warning(...) LOG_AT(LOG_WARNING, __VA_ARGS__)
#define log_info(...) LOG_AT(LOG_INFO, __VA_ARGS__)
#define log_debug(...) LOG_AT(LOG_DEBUG, __VA_ARGS__)

/* A number as the text of a pair. It lives to the end of the enclosing block. */
#define LOG_NUMBER(number) log_format_number((char[21]){0}, (number))
const char *log_format_number(char text[static 21], int64_t number);
