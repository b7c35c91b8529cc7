/* The words that most pods and nodes are made of, so that a packed document can hold each as one byte.
 * Their symbols are never freed. */
#pragma once
#include "base/arena.h"

enum { VOCABULARY_SIZE = 97 };

typedef struct {
    const char *text;
    size_t length;
} Word;

extern const Word vocabulary[VOCABULARY_SIZE];

/* VOCABULARY_SIZE for any other text. */
size_t vocabulary_find(const char *text, size_t length);

/* The same by its address, which finds any literal that the linker has merged with the word. */
size_t vocabulary_find_literal(const char *text);

/* The word itself, or else a copy in arena. */
const char *vocabulary_copy(Arena *arena, const char *text);
