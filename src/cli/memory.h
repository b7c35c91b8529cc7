/* Page faults and TLB misses are a sixth of a large plan's time. All here is advice to the allocator and the kernel. */
#pragma once

/* Sets the heap up for a run that builds a large cluster and then exits. */
void memory_prepare(void);

/* For when the input is read, and that heap will about double. Has another core clear its pages in advance. */
void memory_expect_growth(void);
