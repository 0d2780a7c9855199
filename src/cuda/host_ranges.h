// The main stack and heap. Small host buffers are nearly always there, where the driver maps
// nothing, and a query of an initialised driver would cost as much as the collective itself. This
// is also C, for the entry points.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct RondoHostRanges {
  uint64_t heap_begin;
  uint64_t stack_begin;
  uint64_t stack_end;
};
extern const struct RondoHostRanges rondo_host_ranges;

// The end of the heap. UCX makes sbrk() take a lock and a system call.
extern void* __curbrk;  // NOLINT(bugprone-reserved-identifier)

// The stack never shrinks; the heap may, so its end is read each time.
static inline bool rondo_on_heap_or_stack(uint64_t address) {
  return (address >= rondo_host_ranges.heap_begin && address < (uint64_t)__curbrk) ||
         (address >= rondo_host_ranges.stack_begin && address < rondo_host_ranges.stack_end);
}

#ifdef __cplusplus
}
#endif
