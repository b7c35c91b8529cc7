/* Sets the allocator up for a run that builds a large cluster and then exits. */
#pragma once

void memory_prepare(void);
