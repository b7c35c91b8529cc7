"""A dump is read by stencil, on a second thread. That shows in nothing but the time."""

import subprocess
import sys

from support import TestCase, berth

import large_dump


class Dump(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.text = subprocess.check_output([sys.executable, "-B", large_dump.__file__, "0.001"], text=True)

    def saved(self, text):
        path = self.folder() / "dump.json"
        path.write_text(text)
        return path

    def test_a_file_a_pipe_and_the_yaml_parser_give_one_plan(self):
        plan = self.answer("plan", "-f", self.saved(self.text), status=0)
        self.assertEqual(plan["summary"], {"nodes": 5, "scheduled": 150, "pending": 0})
        self.assertEqual(self.answer("plan", "-f", "-", stdin=self.text), plan)
        self.assertEqual(self.answer("plan", "-f", "-", stdin="# No longer JSON.\n" + self.text), plan)

    def test_a_late_mistake_has_its_line_and_its_hint(self):
        good = '"qosClass": "Burstable",'
        before, _, after = self.text.rpartition(good)
        line = before.count("\n") + 1
        for bad, cause in [('"qosClass": 7,', "status.qosClass"), ("// why\n" + good, "invalid JSON.*comment")]:
            with self.subTest(bad=bad):
                text = before + bad + after
                self.assert_refused(berth("plan", "-f", self.saved(text)), f"dump.json:{line}: error: .*{cause}")
                self.assert_refused(berth("plan", "-f", "-", stdin=text), f"<stdin>:{line}: error: .*{cause}")
