"""The layering check finds what it is meant to find, and nothing else."""

import subprocess
import sys

from support import ROOT, TestCase


class Layers(TestCase):
    def check(self, path, source):
        file = self.folder() / path
        file.parent.mkdir(parents=True)
        file.write_text(source)
        src = file.parents[path.count("/")]
        return subprocess.run([sys.executable, ROOT / "tools/check_layers.py", src], capture_output=True, text=True)

    def test_faults(self):
        for path, source, fault in [
            ("base/a.c", '#include "doc/value.h"', "a.c:1: base may not include doc/value.h"),
            ("engine/plugins/a.h", '\n# include "control/a.h"', "a.h:2: engine may not include control/a.h"),
            ("api/a.c", "#include <plan/world.h>", "api may not include plan/world.h"),
            ("api/a.c", '#include "api/../cli/a.h"', "by its path from src/"),
            ("attic/a.c", "", "attic is not a room"),
            ("plan/a.c", "#include <unistd.h>", "includes unistd.h"),
            ("control/a.c", "/* one\n two */\nlong now = time (NULL);", "a.c:3: control does no I/O"),
            ("engine/a.c", "char quote = '\"'; g_get_monotonic_time();", "uses g_get_monotonic_time"),
            ("registry/a.c", "FILE *log = stderr;", "uses stderr"),
        ]:
            with self.subTest(source):
                run = self.check(path, source)
                self.assertEqual(run.returncode, 1)
                self.assertIn(fault, run.stdout)

    def test_sound_files(self):
        for path, source in [
            ("plan/a.c", '#include <glib.h>\n#include "base/arena.h"\n#include "engine/engine.h"'),
            ("cli/a.c", '#include <unistd.h>\nputs("hello");'),
            ("engine/a.c", '/* time() */ snprintf(a, 9, "open(%d)", start_time(pod), ops->read(b), ops.write(b));'),
        ]:
            with self.subTest(source):
                run = self.check(path, source)
                self.assertEqual(run.returncode, 0, run.stdout)
