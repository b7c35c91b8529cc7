"""Completion and the man page offer what --help shows, and work in the real shells."""

import contextlib
import os
import pty
import re
import select
import subprocess

from support import BERTH, TestCase, berth, needs

from berth_process import SANITIZER_SETTINGS
from kube import program, wait_for

FILES, NOTHING, FOLDERS = ":0", ":4", ":16"
HOSTILE = "it's $(touch ran) *.yaml"


def offers(*words):
    return [line.split("\t")[0] for line in berth("__complete", *words).stdout.splitlines()]


def flags_in_help(command):
    listed = berth(command, "--help").stdout.split("Flags:")[1]
    return [flag for pair in re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)", listed, re.MULTILINE) for flag in pair if flag]


class Tables(TestCase):
    def test_commands_and_flags_are_those_of_the_help(self):
        listed = berth("--help").stdout.split("Commands:")[1].split("Examples:")[0]
        commands = re.findall(r"^  (\w+) ", listed, re.MULTILINE)
        self.assertEqual(offers(""), [*commands, NOTHING])
        manual = berth("help", "--man").stdout.replace("\\-", "-").split(".SS berth ")[1:]
        sections = {section.split()[0]: section for section in manual}
        self.assertEqual(list(sections), commands)
        for command in ("plan", "scheduler", "up"):
            flags = flags_in_help(command)
            self.assertCountEqual(offers(command, "-"), [*flags, NOTHING])
            self.assertEqual(re.findall(r"\\fB(-[\w-]+)", sections[command]), flags)

    def test_what_follows_what(self):
        for words, expected in [
            ("plan|-o|", ["table", "wide", "json", "yaml", "html", NOTHING]),
            ("why|--output=", ["table", "wide", "json", "yaml", NOTHING]),
            ("audit|--fail-on|n", ["never", NOTHING]),
            ("server|--logging-format|", ["text", "json", NOTHING]),
            ("plan|--live=f", ["false", NOTHING]),
            ("plan|-Rf|", [FILES]),
            ("plan|-ojson|", [NOTHING]),
            ("plan|--do|-f|--se", ["--seed", NOTHING]),
            ("down|--data-dir|", [FOLDERS]),
            ("token|", ["create", "list", "delete", NOTHING]),
            ("image|--name|x|load|", [FILES]),
            ("backup|--|-", [FILES]),
            ("backup|-|", [NOTHING]),
            ("help|wh", ["why", NOTHING]),
            ("nonsense|-", [NOTHING]),
        ]:
            with self.subTest(words):
                self.assertEqual(offers(*words.split("|")), expected)

    def test_an_unknown_shell_is_refused(self):
        self.assert_refused(berth("completion", "csh"), "only for bash, zsh and fish")

    @needs("groff")
    def test_the_man_page_keeps_commands_fit_to_copy(self):
        roff = ["groff", "-man", "-ww", "-Tutf8", "-rLL=200n", "-P-cbou"]
        page = subprocess.run(roff, input=berth("help", "--man").stdout, capture_output=True, text=True, check=True)
        self.assertEqual(page.stderr, "")
        self.assertIn("berth audit -f dump.json --ignore single-replica --ignore '*:dev/*'\n", page.stdout)


class Shells(TestCase):
    def setUp(self):
        self.home = self.folder()
        (self.home / "bin").mkdir()
        for name in ("berth", "kubectl-berth", "kubectl_complete-berth"):
            (self.home / "bin" / name).symlink_to(BERTH)
        (self.home / HOSTILE).touch()
        (self.home / "lab").mkdir()
        (self.home / "label.txt").touch()
        path = f"{self.home}/bin:{os.environ['PATH']}"
        self.env = {"PATH": path, "HOME": str(self.home), "TERM": "dumb", **SANITIZER_SETTINGS}

    def output(self, *argv):
        return subprocess.run(argv, env=self.env, cwd=self.home, stdout=subprocess.PIPE, text=True, check=True).stdout

    @contextlib.contextmanager
    def terminal(self, *argv):
        ours, theirs = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with subprocess.Popen(["setsid", "--ctty", *argv], env=self.env, cwd=self.home, **streams) as shell:
            try:
                yield ours
            finally:
                shell.kill()
                os.close(ours)
                os.close(theirs)

    def check_tab(self, *shell, setup=":"):
        """Types a line with tabs in it. Ctrl-A then puts a command in front that notes the words."""
        shown, noted = bytearray(), self.home / "words"

        def shows(terminal, text):
            while select.select([terminal], [], [], 0)[0]:
                shown.extend(os.read(terminal, 65536))
            return text in shown

        with self.terminal(*shell) as terminal:
            os.write(terminal, f"{setup}; source <(berth completion {shell[0]}); PS1=ready$((1+1))\n".encode())
            wait_for("a prompt", lambda: shows(terminal, b"ready2"))
            line = "berth u\t--data-d\tla\t --logging-format=j\t--config '$(touch ran)' -f it\t"
            os.write(terminal, f"{line}\x01printf '%s\\n' >words \x05; echo done$((1+1))\n".encode())
            wait_for("the line to be run", lambda: shows(terminal, b"done2"))
        words = [word.rstrip("/") for word in noted.read_text().splitlines()]
        expected = ["berth", "up", "--data-dir", "lab", "--logging-format=json", "--config", "$(touch ran)", "-f"]
        self.assertEqual(words, [*expected, HOSTILE])
        self.assertFalse((self.home / "ran").exists())

    def test_bash(self):
        self.check_tab("bash", "--norc", "-i")

    @needs("zsh")
    def test_zsh(self):
        self.check_tab("zsh", "-fi", setup="bindkey -e; autoload compinit; compinit -uD")

    @needs("fish")
    def test_fish(self):
        lines = ["berth u", "berth up --data-dir la", "berth why -o=j", "berth why --do (touch ran) -f it"]
        script = "berth completion fish | source; for line in $argv; complete -C $line; end"
        offered = [line.split("\t")[0] for line in self.output("fish", "-Nc", script, *lines).splitlines()]
        self.assertEqual(offered, ["up", "lab/", "-o=json", HOSTILE])
        self.assertFalse((self.home / "ran").exists())

    @needs("kubectl")
    def test_kubectl(self):
        offered = self.output(program("kubectl"), "__complete", "berth", "-n", "shop", "why", "-o", "j")
        self.assertEqual(offered.splitlines(), ["json", NOTHING])
