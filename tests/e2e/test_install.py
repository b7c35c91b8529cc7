"""berth, installed outside the checkout from the build folder that holds $BERTH, does its job.

In CI that folder is the build of a clone by git URL: see scripts/build-clone. Nothing is written but temporary folders.
"""

import gzip
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import BERTH, ROOT, TestCase, needs

from berth_process import HANG_SECONDS, SANITIZER_SETTINGS
from kube import program

BUILD = Path(BERTH).parent
IS_RELEASE = "CMAKE_BUILD_TYPE:STRING=Release" in (BUILD / "CMakeCache.txt").read_text()
PARTS = ["agent", "cluster", "controllers", "scheduler", "server"]
FOR_REAL_NODES = {"containerd", "runc", "containernetworking-plugins", "nftables", "iptables", "iproute2"}


def output(*argv, status=0, **options):
    run = subprocess.run(argv, capture_output=True, text=True, timeout=HANG_SECONDS, check=False, **options)
    assert run.returncode == status, f"{argv} ended with {run.returncode}:\n{run.stdout}{run.stderr}"
    return run.stdout


def files_under(folder):
    return {path for path in folder.rglob("*") if not path.is_dir()}


def setting(unit, name):
    return re.search(rf"^{name}=(.*)", unit.read_text(), re.MULTILINE)[1]


class Installed:
    """What holds for a `prefix`, however it was filled. Nothing else is on PATH, and no variable leads elsewhere."""

    def run_there(self, *argv, status=0):
        env = {"PATH": str(self.prefix / "bin"), "HOME": str(self.scratch), **SANITIZER_SETTINGS}
        return output(*argv, status=status, env=env, cwd=self.prefix / "share/doc/berth")

    def unit(self, part):
        return self.prefix / f"lib/systemd/system/berth-{part}.service"

    def test_it_plans_explains_and_audits(self):
        plan = json.loads(self.run_there("berth", "plan", "-f", "examples/zookeeper", "-o", "json", status=1))
        self.assertEqual(plan["summary"], {"nodes": 5, "scheduled": 2, "pending": 1})
        why = self.run_there("berth", "why", "sts/zk", "-f", "examples/zookeeper", status=1)
        self.assertIn("default/zk-2 fits on no node", why)
        self.assertIn("<script", self.run_there("berth", "audit", "-f", "examples/shop", "-o", "html", status=1))

    @needs("kubectl")
    def test_kubectl_finds_the_plugin_and_its_completion(self):
        why = self.run_there(program("kubectl"), "berth", "why", "--live=false", "-f", "examples/zookeeper", status=1)
        self.assertIn("default/zk-2 fits on no node", why)
        self.assertRegex(self.run_there(program("kubectl"), "__complete", "berth", "wh"), r"^why\t")


class FromSource(Installed, TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.prefix = cls.scratch / "any prefix"
        output("cmake", "--install", BUILD, "--prefix", cls.prefix.name, cwd=cls.scratch)
        cls.manifest = (BUILD / "install_manifest.txt").read_text().splitlines()

    def test_the_manifest_lists_every_file(self):
        self.assertEqual({self.scratch / line for line in self.manifest}, files_under(self.prefix))

    def test_the_man_page_and_the_completions_are_the_programs_own(self):
        for path, command in {
            "man/man1/berth.1": "help --man",
            "bash-completion/completions/berth": "completion bash",
            "zsh/site-functions/_berth": "completion zsh",
            "fish/vendor_completions.d/berth.fish": "completion fish",
        }.items():
            self.assertEqual((self.prefix / "share" / path).read_text(), self.run_there("berth", *command.split()))

    def test_destdir_is_in_no_file(self):
        stage = self.folder()
        output("cmake", "--install", BUILD, "--prefix", "/opt/berth", env=os.environ | {"DESTDIR": str(stage)})
        staged = stage / "opt/berth"
        self.assertEqual(files_under(stage), {staged / p.relative_to(self.prefix) for p in files_under(self.prefix)})
        start = setting(staged / "lib/systemd/system/berth-agent.service", "ExecStart")
        self.assertEqual(start, "/opt/berth/bin/berth agent $BERTH_FLAGS")
        self.assertEqual((staged / "bin/kubectl-berth").readlink(), Path("berth"))

    def command_of(self, part, flags):
        return shlex.split(setting(self.unit(part), "ExecStart").replace("$BERTH_FLAGS", flags))

    def test_each_unit_gives_flags_that_berth_takes(self):
        for part in PARTS:
            example = re.search(r'BERTH_FLAGS="(.*)"', self.unit(part).read_text())[1]
            self.assertIn("Usage:", self.run_there(*self.command_of(part, example + " --help")))
        if shutil.which("systemd-analyze"):  # Which is no reason to install systemd.
            verify = ["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", *map(self.unit, PARTS)]
            self.assertEqual(output("sh", "-c", '"$@" 2>&1', "sh", *verify), "")

    def test_a_server_tells_systemd_once_it_is_ready(self):
        for part, address in (("cluster", f"{self.scratch}/notify"), ("server", f"@{self.scratch}")):
            data = self.folder()
            manager = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
            manager.bind(re.sub("^@", "\0", address))
            manager.settimeout(HANG_SECONDS)
            argv = self.command_of(part, f"--data-dir {data} --port 0")
            env = {"NOTIFY_SOCKET": address, **SANITIZER_SETTINGS}
            with subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL) as server:
                try:
                    self.assertEqual(manager.recv(100), b"READY=1")
                    self.assertNotEqual(self.run_there("berth", "token", "create", "--data-dir", data), "")
                finally:
                    server.terminate()
            self.assertEqual(server.returncode, 0)


@needs("dpkg", "dpkg-shlibdeps", "file")
class FromThePackage(Installed, TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.scratch, umask=0o077)
        (cls.package,) = cls.scratch.glob("*.deb")
        cls.dpkg(cls.scratch / "root", "--install", cls.package)
        cls.prefix = cls.scratch / "root/usr"

    @classmethod
    def dpkg(cls, root, *action):
        """On a root of its own, which has none of the libraries: the program finds this machine's."""
        (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
        forced = "--force-depends,not-root,script-chrootless,bad-path"
        output("dpkg", f"--root={root}", f"--log={cls.scratch}/dpkg.log", forced, *action)

    def field(self, name):
        return output("dpkg-deb", "--field", self.package, name).strip()

    def packages_in(self, name):
        return set(re.findall(r"(?:^|, )([^ ,]+)", self.field(name)))

    def test_it_has_the_programs_version(self):
        self.assertEqual(self.field("Version"), json.loads(self.run_there("berth", "version", "-ojson"))["version"])

    def test_its_installed_size_is_that_of_its_files(self):
        taken = sum(path.lstat().st_size for path in self.prefix.rglob("*"))
        self.assertAlmostEqual(int(self.field("Installed-Size")) * 1024 / taken, 1, delta=0.1)

    def test_it_depends_on_the_libraries_that_it_links_or_loads_and_no_more(self):
        named = set(re.findall(rb"\0(lib[\w.+-]+\.so\.\d+)(?=\0)", (self.prefix / "bin/berth").read_bytes()))
        files = {name: output("dpkg-query", "--listfiles", name).encode() for name in self.packages_in("Depends")}
        held = {name: {library for library in named if b"/" + library + b"\n" in files[name]} for name in files}
        self.assertEqual(set().union(*held.values()), named)
        self.assertEqual([name for name in held if not held[name]], [])

    def test_what_real_nodes_need_is_only_suggested(self):
        self.assertEqual(self.packages_in("Suggests"), FOR_REAL_NODES)
        self.assertEqual(self.packages_in("Recommends"), {"ca-certificates", "tzdata"})

    @unittest.skipUnless(IS_RELEASE, "needs a Release build")
    def test_the_program_names_no_folder_of_the_build(self):
        self.assertNotIn(bytes(ROOT) + b"/", (self.prefix / "bin/berth").read_bytes())

    def test_everyone_may_read_it_and_only_the_owner_write(self):
        modes = {path: path.stat().st_mode for path in self.prefix.rglob("*")}
        self.assertEqual([path for path, mode in modes.items() if mode & 0o066 != 0o044], [])

    def test_files_are_where_debian_looks(self):
        share = self.prefix / "share"
        self.assertIn(b".TH BERTH 1", gzip.decompress((share / "man/man1/berth.1.gz").read_bytes()))
        for path in ("doc/berth/copyright", "doc/berth/changelog.gz", "zsh/vendor-completions/_berth"):
            self.assertTrue((share / path).is_file(), path)
        self.assertRegex(setting(self.unit("cluster"), "ExecStart"), "^/usr/bin/berth up ")

    def test_installing_enables_nothing_and_a_purge_keeps_only_data(self):
        root = self.folder()
        self.dpkg(root, "--install", self.package)
        self.assertFalse((root / "etc").exists())
        wanted, data = root / "etc/systemd/system/multi-user.target.wants", root / "var/lib/berth-server/state.db"
        for path in (data, *(wanted / self.unit(part).name for part in PARTS)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        self.dpkg(root, "--purge", "berth")
        self.assertEqual(files_under(root) - files_under(root / "var/lib/dpkg"), {data})
