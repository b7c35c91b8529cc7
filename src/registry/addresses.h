/* The cluster IPs and node ports of Services. Nothing is stored of them but the Services themselves. */
#pragma once
#include "base/ipv4.h"
#include "registry/registry.h"

typedef struct AddressBook AddressBook;

/* An IPv4 CIDR of a size that can serve. */
bool service_range_parse(const char *text, Subnet *range, GError **error);

/* The address of the API's own Service. */
static inline Address service_range_first(Subnet range)
{
    return range.first + 1;
}

AddressBook *address_book_new(const char *range, GError **error);
void address_book_free(AddressBook *book); /* Accepts NULL. */

/* What a version of a Service holds is taken until each hold on it is released. */
void address_book_hold(AddressBook *book, const Value *service);
void address_book_release(AddressBook *book, const Value *service);

/* The first of the range, which is for the API's own Service. */
const char *address_book_first(const AddressBook *book, Arena *arena);

/* Before registry_update: keeps what old was given and service leaves out, and drops what only the old type needed. */
void addresses_inherit(Arena *arena, Value *service, const Value *old);

/* For a valid Service: checks what it asks for, and gives it what it lacks. old may be NULL. It holds nothing. */
void addresses_assign(const Request *request, const AddressBook *book, Value *service, const Value *old);
