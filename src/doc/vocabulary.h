/* The words that most pods and nodes are made of, so that a packed document can hold each as one byte. */
#pragma once
#include <stddef.h>

enum { VOCABULARY_SIZE = 96 };

typedef struct {
    const char *text;
    size_t length;
} Word;

extern const Word vocabulary[VOCABULARY_SIZE];

/* VOCABULARY_SIZE for any other text. */
size_t vocabulary_find(const char *text, size_t length);
