"""Runs unittest for ctest, which must hear of every skipped test. With CI=true a skipped test fails.

usage: run.py MODULE[.CLASS[.TEST]]...
"""

import os
import sys
import unittest

SKIPPED = 77

# Kubernetes' programs would otherwise spend much of their short lives collecting garbage and waking threads.
os.environ.setdefault("GOGC", "400")
os.environ.setdefault("GOMAXPROCS", "1")

result = unittest.main(module=None, exit=False, verbosity=2).result
print(f"CPU: {sum(os.times()[:4]):.0f} s", file=sys.stderr)
if not result.wasSuccessful() or not (result.testsRun or result.skipped):
    sys.exit(1)
if result.skipped:
    sys.exit("A skipped test fails when CI=true." if os.environ.get("CI") == "true" else SKIPPED)
