"""What the docs show is what berth prints, and their links lead somewhere.

A `console` block is a session: each `$ ` starts a command, and its output follows. There, a line of `...` stands for
any lines, and `...` in a line for any text.
"""

import os
import re
import subprocess

from support import BERTH, ROOT, TestCase, needs

from berth_process import HANG_SECONDS, SANITIZER_SETTINGS
from kube import find_program, wait_for

COMMAND = re.compile(r"^\$ ([^\n]*<<EOF\n.*?^EOF|[^\n]*)\n(.*?)(?=^\$ |\Z)", re.DOTALL | re.MULTILINE)
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def session(page):
    """Each command of the page, with the output that it shows."""
    blocks = FENCED.findall((ROOT / page).read_text())
    return [step for language, block in blocks if language == "console" for step in COMMAND.findall(block)]


def steady(output):
    """Without what changes from run to run: a server's port, and the ages in kubectl's tables with their padding."""
    output = re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:PORT", output)
    return re.sub(r"(?<=  )(AGE|\d+s|\d+m(\d+s)?)(  +|$)", "AGE ", output, flags=re.MULTILINE)


def shows(shown, output):
    lines = steady(shown).splitlines()
    patterns = [r"(.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n" for line in lines]
    return re.fullmatch("".join(patterns), steady(output)) is not None


def status_of(shown):
    return 2 if ": error: " in shown else 1 if "✗" in shown else 0


class Sessions(TestCase):
    def setUp(self):
        """A reader's shell in a home of its own, which has the examples, and berth and kubectl in build/."""
        self.home = self.folder()
        programs = self.home / "build"
        programs.mkdir()
        (programs / "berth").symlink_to(BERTH)
        if kubectl := find_program("kubectl"):
            (programs / "kubectl").symlink_to(os.path.abspath(kubectl))
        for name in ["examples", "tests"]:
            (self.home / name).symlink_to(ROOT / name)
        self.env = SANITIZER_SETTINGS | {
            "HOME": str(self.home),
            "KUBECONFIG": str(self.home / "absent"),
            "LC_ALL": "C.UTF-8",
            "PATH": f"{programs}:{os.environ['PATH']}",
        }
        self.exports = []

    def start(self, command, output):
        script = "\n".join([*self.exports, command])
        child = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", script],
            cwd=self.home,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)
        return child

    def start_cluster(self, command, shown):
        """On a free port, and in the background, as if in a terminal of its own."""
        log = self.home / "up.log"
        with log.open("w") as output:
            cluster = self.start(f"exec {command} --port 0", output)

        def has_spoken():
            return cluster.poll() is not None or log.read_text().count("\n") >= shown.count("\n") or None

        wait_for("berth up to be ready", has_spoken)
        self.assert_shown(command, shown, log.read_text())
        return cluster

    def assert_shown(self, command, shown, output):
        self.assertTrue(shows(shown, output), f"$ {command}\nThe page shows:\n{shown}\nIt printed:\n{output}")

    def follow(self, page):
        steps, clusters = session(page), []
        self.assertGreater(len(steps), 0)
        for command, shown in steps:
            if command.startswith("export "):
                self.exports.append(command)
            elif command.startswith("berth up "):
                clusters.append(self.start_cluster(command, shown))
            else:
                child = self.start(command, subprocess.PIPE)
                self.assert_shown(command, shown, child.communicate(timeout=HANG_SECONDS)[0])
                self.assertEqual(child.returncode, status_of(shown), command)
        for cluster in clusters:
            self.assertEqual(cluster.wait(HANG_SECONDS), 0, (self.home / "up.log").read_text())

    @needs("kubectl")
    def test_the_tour(self):
        self.follow("docs/tour.md")

    def test_the_examples_on_files(self):
        for page in ["README.md", "docs/getting-started.md", "docs/commands.md", "docs/reference/fixes.md"]:
            with self.subTest(page):
                self.follow(page)

    def test_the_demo_runs_the_example_of_the_readme(self):
        demo = re.findall(r"^show (.*)", (ROOT / "scripts/demo").read_text(), re.MULTILINE)
        self.assertEqual(session("README.md")[0][0], f"build/berth {demo[0]}")

    def test_only_dots_and_ages_are_loose(self):
        self.assertTrue(shows("a\n...\nweb-... up  5s    v1\n", "a\nb\nc\nweb-7 up  2m3s  v1\n"))
        for output in ["a\n", "a\nb\nc\n", "a\nbb\n", "x\na\nb\n"]:
            self.assertFalse(shows("a\nb\n", output), output)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


class Links(TestCase):
    PAGES = sorted(ROOT.glob("docs/**/*.md"))

    def test_each_leads_somewhere(self):
        broken = [
            f"{page.relative_to(ROOT)} links to {target}#{anchor}"
            for page in [ROOT / "README.md", ROOT / "tests/data/README.md", *self.PAGES]
            for target, anchor in links(page)
            if not target.exists() or (anchor and anchor not in anchors(target))
        ]
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        self.assertEqual(set(self.PAGES) - {target for target, _ in links(ROOT / "README.md")}, set())

    def test_the_pages_that_the_code_names_exist(self):
        files = [file for top in ["deploy", "scripts", "src", "tools"] for file in (ROOT / top).rglob("*")]
        text = "".join(file.read_text(errors="replace") for file in files if file.is_file())
        named = {ROOT / path for path in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", text)}
        self.assertGreater(len(named), 0)
        self.assertEqual(named - set(self.PAGES), set())
