/* How large one run may grow. Each limit is well above what a real cluster brings. */
#pragma once

enum { MAX_PODS = 1000000 };
