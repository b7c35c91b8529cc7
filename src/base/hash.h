/* Hashes for tables and generated names. They are the same in every run, and not cryptographic. */
#pragma once
#include <stddef.h>
#include <stdint.h>

static inline uint64_t hash_mix(uint64_t state, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(state ^ word ^ 0x2d358dccaa6c78a5U) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_pointer(uint64_t state, const void *pointer)
{
    return hash_mix(state, (uintptr_t)pointer);
}

uint64_t hash_bytes(const void *bytes, size_t size);
