/* The likely cause of a syntax error, from the text around it. Each returns NULL when it has no idea. */
#pragma once

/* From the first line of something that is not a manifest at all. */
const char *hint_for_document(const char *first_line);

/* From characters that break YAML and JSON alike, and are easy to overlook. */
const char *hint_for_line(const char *line);

const char *hint_for_json(const char *line);

/* From libyaml's words for the problem, and its line. */
const char *hint_for_yaml(const char *problem, const char *line);
