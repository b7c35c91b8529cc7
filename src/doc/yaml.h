/* Parses YAML. No other file knows libyaml. */
#pragma once
#include "doc/anchors.h"
#include "doc/splitter.h"

/* What kubectl passes over without a word. A line is 0 where there is none. */
typedef struct {
    uint32_t ignored_line; /* Text after the end of the document. */
    const char *ignored_because;
    uint32_t odd_space_line; /* A key that starts with a character that only looks like indentation. */
} YamlOddities;

/* Builds the document that the splitter is at, and may leave some of its text. An empty one has no root. */
bool yaml_read(Splitter *splitter, Anchors *anchors, Builder *builder, YamlOddities *oddities);
