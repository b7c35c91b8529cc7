/* What the API server itself writes into an object of each kind, between admission and validation. */
#pragma once
#include "registry/registry.h"

/* object has its name and uid. */
void prepare_create(const Request *request, Kind kind, Value *object);
void prepare_update(const Request *request, Kind kind, Value *object, const Value *old);
