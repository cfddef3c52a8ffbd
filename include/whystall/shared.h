// A shared value is built by one thread and is then immutable, so any thread may read it.
// It is reference counted, and owns an arena for everything that it points to.
#pragma once

#include "whystall/arena.h"

// Zeroed, with one reference.
void *shared_create(size_t size) __attribute__((returns_nonnull));
#define SHARED_NEW(type) ((type *)shared_create(sizeof(type)))

// These three are for the builder, before the value is published.
struct arena *shared_arena(void *value);
// Keeps `other`, a shared value or NULL, alive as long as `value`. Returns `other`.
const void *shared_hold(void *value, const void *other);
void shared_on_release(void *value, void (*deinit)(void *value));

// Both accept NULL. Retain returns its argument.
void *shared_retain(const void *value);
void shared_release(const void *value);

// The bytes that the value's own arena takes.
size_t shared_bytes(const void *value);
