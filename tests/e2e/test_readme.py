"""What the README shows is what berth prints."""

import re
import shlex

from support import ROOT, TestCase, berth

README = (ROOT / "README.md").read_text()


class Readme(TestCase):
    def test_shown_output(self):
        shown = re.findall(r"^\$ build/berth ([^\n]*)\n(.*?)\n*(?=^\$ |^```)", README, re.DOTALL | re.MULTILINE)
        demo = re.findall(r"^show (.*)", (ROOT / "scripts/demo").read_text(), re.MULTILINE)
        self.assertEqual([command for command, _ in shown], demo)
        for command, output in shown:
            with self.subTest(command):
                run = berth(*shlex.split(command), env={"LC_ALL": "C.UTF-8"})
                self.assertEqual((run.returncode, run.stderr), (1, ""))
                self.assertEqual(run.stdout.rstrip("\n"), output)

    def test_the_example_names_each_cause(self):
        text = berth("why", "sts/zk", "-f", "examples/zookeeper").stdout
        for cause in ["node-role.kubernetes.io/control-plane", "nvidia.com/gpu", "disk-pressure", "zk-0", "zk-1"]:
            self.assertIn(cause, text)

    def test_links(self):
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
            for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name} links to {target}")
