"""berth and the real kubectl make the same of the same YAML."""

import itertools
import json
import os
import random
import subprocess

from support import TestCase, berth, needs

from kube import program

# An object with a uid is taken as it is, so `probe` shows what was read.
HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default, uid: b}\nprobe:\n"

WORDS = ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "t", "f", "nan", "inf"]
NUMBER_PARTS = [*"00112789_-+.eExob:", "0x", "0o", "0b", "0X", "0B", "1F", "e-7", "e21", "999999999", "2024-01-02"]
EDGES = [sign + str(2**bits + step) for sign in ["", "+", "-"] for bits in [53, 63, 64] for step in [-1, 0, 1]]

FORMS = [
    "  - [!!str 1, !!int '1', !!float 1, !!bool 'yes', !!null '', !x 1, ! 1, !!binary aGk=, !!set {a}]",
    "  - &a {k: 1, m: [x]}\n  - &b {k: 2, z: 2}\n  - {k: 0, <<: [*a, *b], z: 3}\n  - {'<<': *a}",
    "  a: {b: 1}\n  a: {c: 2}",
    "  a: |\r\n    x\r\n\r\n  b: >-\r\n    y\r\n    z\r\n  c: |+\n    no newline at the end",
    r"""  - ["it\'s \x41\u00e9\N\_\0", 'a\', 'b\/''c', d\/e]""",
    "  a:\tb\t\n  c: d\u00a0\n  \u00a0e: f",
    "  a: 1\n...\nlost: [",
    "  a: .inf",
    "  ~: 1",
    "  a: [b?c]",
    r'  a: "\/"',
    "  a: !!int x",
    "  a: &a [*a]",
    "  <<: 1",
    "  a: 1\n\t\n  b: 2",
    "  a: 1\n--- {b: 2}",
]


def scalars():
    rng = random.Random(1)
    words = ["".join(letters) for word in WORDS for letters in itertools.product(*zip(word, word.upper(), strict=True))]
    numbers = ["".join(rng.choices(NUMBER_PARTS, k=rng.randint(1, 6))) for _ in range(10000)]
    return [text for text in dict.fromkeys(words + numbers + EDGES) if text != "-" and not text.endswith(":")]


@needs("kubectl")
class Reading(TestCase):
    def by_kubectl(self, manifest):
        argv = [program("kubectl"), f"--kubeconfig={os.devnull}", "label", "--local", "-f-", "a=b", "-ojson"]
        run = subprocess.run(argv, input=manifest, capture_output=True, check=False)
        return json.loads(run.stdout)["probe"] if run.returncode == 0 else "refused"

    def by_berth(self, manifest):
        run = berth("validate", "-f", "-", "-o", "json", stdin=manifest)
        return json.loads(run.stdout)["objects"][0]["probe"] if run.returncode == 0 else "refused"

    def assert_items_alike(self, items):
        manifest = (HEAD + "".join(f"- {item}\n" for item in items)).encode()
        rows = zip(items, self.by_kubectl(manifest), self.by_berth(manifest), strict=True)
        self.assert_all_right([None if repr(a) == repr(b) else f"{item}: {b!r}, not {a!r}" for item, a, b in rows])

    def test_types_of_values(self):
        self.assert_items_alike([f"k: {text}" for text in scalars()])

    def test_types_of_keys(self):
        texts = [text for text in scalars() if text.lower() != "null" and len(text) < 16]
        self.assert_items_alike([f"{text}: 1" for text in texts])

    def test_forms(self):
        for form in FORMS:
            with self.subTest(form=form):
                manifest = (HEAD + form).encode()
                self.assertEqual(self.by_berth(manifest), self.by_kubectl(manifest))

    def test_encodings(self):
        text = "\ufeff" + HEAD + "  a: \u00e9\U0001f600\n"
        damaged = HEAD.encode() + b"  a: \xe9 \xe2\x82x \xf0\x9f\x98 \xed\xa0\x80 \xc0\x80 \xf4\x90\x80\x80\n"
        for manifest in [text.encode("utf-8"), text.encode("utf-16-le"), text.encode("utf-16-be"), damaged]:
            with self.subTest(manifest=manifest):
                self.assertEqual(self.by_berth(manifest)["a"], self.by_kubectl(manifest)["a"])

    def test_kubectl_reads_back_any_text_that_berth_writes(self):
        texts = scalars()
        written = berth("validate", "-f", "-", "-o", "yaml", stdin=HEAD + "  " + json.dumps(texts)).stdout
        nested = "".join(f"  {line}\n" for line in written.splitlines())
        self.assertEqual(self.by_kubectl((HEAD + nested).encode())["objects"][0]["probe"], texts)
