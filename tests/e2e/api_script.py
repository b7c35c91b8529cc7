"""Plays a script of requests to a server, and keeps what of each answer two servers can agree on.

A request is a line, and the indented lines after it are its body:

    VERB TARGET [WORD...]

TARGET is RESOURCE[/NAME[/SUBRESOURCE]] in the script's own namespace, or a path. A YAML body for a resource gets its
apiVersion, kind and name from the line. The body "again" repeats the last one. The words are:

    key=value     a parameter            Key:value    a header
    ~             the wording of an error is berth's own, so only its code and reason count
    !             only the refusal counts: for most of these bad inputs kube-apiserver answers 500
    -owners       managedFields do not count
    @name         keep the answer: ${name.uid} is then a field of its metadata
    any other     the field manager; for WATCH, the number of events to read

STATUS applies its body as the status. TABLE is a GET for a Table. $NS is the namespace.
"""

import contextlib
import json
import re
import shlex
import textwrap
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlencode

from support import ROOT

from kube import TOKEN, Client

TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
VERBS = {
    "GET": ("GET", {}),
    "WATCH": ("GET", {}),
    "TABLE": ("GET", TABLE),
    "DELETE": ("DELETE", {"Content-Type": "application/json"}),
    "POST": ("POST", {"Content-Type": "application/yaml"}),
    "PUT": ("PUT", {"Content-Type": "application/yaml"}),
    "APPLY": ("PATCH", {"Content-Type": "application/apply-patch+yaml"}),
    "MERGE": ("PATCH", {"Content-Type": "application/merge-patch+json"}),
    "STRATEGIC": ("PATCH", {"Content-Type": "application/strategic-merge-patch+json"}),
    "JSONPATCH": ("PATCH", {"Content-Type": "application/json-patch+json"}),
}
CHANCE = {"resourceVersion", "continue", "clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"}
CHANCE_IN_TEXT = {
    re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"): "UID",
    re.compile(r"20[2-9]\d-\d\d-\d\dT\d\d:\d\d:\d\dZ"): "NOW",
    re.compile(r"(?<=generated-)\w{5}"): "RANDOM",
}
UNSTEADY_CELL = re.compile(r"^(\d+[ms](\d+s)?|.*admin.*)$")


@dataclass
class Resource:
    api_version: str
    plural: str
    kind: str
    is_namespaced: bool

    def collection(self, namespace=None):
        root = f"/{'apis' if '/' in self.api_version else 'api'}/{self.api_version}"
        return f"{root}{f'/namespaces/{namespace}' if namespace and self.is_namespaced else ''}/{self.plural}"


@cache
def resources():
    """By the names that kubectl takes: events, events.events.k8s.io, events.v1.events.k8s.io."""
    found = {}
    for line in (ROOT / "data" / "api-schema.txt").read_text().splitlines():
        if line.startswith("R "):
            _, api_version, plural, kind, _, scope, *flags = line.split()
            group, _, version = api_version.rpartition("/")
            names = [] if "notpreferred" in flags else [plural, f"{plural}.{group}"]
            for name in [*names, f"{plural}.{version}.{group}"]:
                found.setdefault(name, Resource(api_version, plural, kind, scope == "namespaced"))
    return found


def steady(value):
    """Without what is left to chance or the clock."""
    if isinstance(value, list):
        return [steady(item) for item in value]
    if isinstance(value, str):
        for pattern, placeholder in CHANCE_IN_TEXT.items():
            value = pattern.sub(placeholder, value)
    if not isinstance(value, dict):
        return value
    kept = {key: "set" if key in CHANCE and member != "None" else steady(member) for key, member in value.items()}
    if "signerName" in value and "username" in value:  # The two servers know their administrators by other names.
        kept |= {"username": "set", "uid": "set"}
    for unordered in kept.keys() & {"managedFields", "causes"}:
        kept[unordered].sort(key=lambda entry: json.dumps(entry, sort_keys=True))
    if value.get("reason") == "Invalid" and "causes" in value.get("details", {}):
        kept["message"] = kept["message"].partition(" is invalid: ")[0]  # berth explains a fault in its own words.
        kept["details"]["causes"] = sorted({f"{c.get('field')} {c['reason']}" for c in value["details"]["causes"]})
    if value.get("kind") == "Table":
        for column in kept["columnDefinitions"] or []:
            del column["description"]
        for row in kept["rows"] or []:
            row["cells"] = [UNSTEADY_CELL.sub("set", cell) if isinstance(cell, str) else cell for cell in row["cells"]]
    return kept


def whole(resource, name, subresource, body):
    """A YAML body with its apiVersion, kind and name."""
    api_version, kind = {
        "scale": ("autoscaling/v1", "Scale"),
        "eviction": ("policy/v1", "Eviction"),
        "binding": ("v1", "Binding"),
    }.get(subresource, (resource.api_version, resource.kind))
    head = f"apiVersion: {api_version}\nkind: {kind}\n"
    body, has_metadata = re.subn(r"^metadata: \{", f"metadata: {{name: '{name}', ", body, flags=re.MULTILINE)
    return head + ("" if has_metadata else f"metadata: {{name: '{name}'}}\n") + body


def parsed(text):
    try:
        return json.loads(text)
    except ValueError:
        return text.decode(errors="replace")


class Player:
    def __init__(self, port, namespace, with_rows):
        self.api, self.namespace, self.with_rows = Client(port), namespace, with_rows
        self.named, self.last_body, self.last_answer = {}, "", None

    def send(self, method, path, headers, body=""):
        self.api.connection.request(method, path, body.encode(), {"Authorization": f"Bearer {TOKEN}", **headers})
        return self.api.connection.getresponse()

    def fill(self, text):
        text = text.replace("$NS", self.namespace)
        return re.sub(r"\$\{(\w+)\.(\w+)}", lambda at: self.named[at[1]].get(at[2], "missing"), text)

    def locate(self, verb, target, body):
        """The path of the request, that of the object, and the body."""
        if target.startswith("/"):
            return target, target, body
        plural, name, subresource = [*target.split("/"), "", ""][:3]
        resource = resources()[plural]
        collection = resource.collection(self.namespace)
        path = collection if verb == "POST" and not subresource else f"{collection}/{name}/{subresource}".rstrip("/")
        is_yaml = verb in ("POST", "PUT", "APPLY")
        return path, f"{collection}/{name}", whole(resource, name, subresource, body) if is_yaml else body

    def ask(self, line, written):
        verb, target, *words = shlex.split(self.fill(line))
        is_repeat = written == "again\n"
        body = self.last_body = self.last_body if is_repeat else self.fill(written)
        if verb == "STATUS":
            verb, target, words = "APPLY", f"{target}/status", [*words, "force=true"]
            body = "status:\n" + textwrap.indent(body, "  ")
        path, place, body = self.locate(verb, target, body)
        method, headers = VERBS[verb]
        headers = headers | dict(word.split(":", 1) for word in words if re.match(r"[A-Z][\w-]*:", word))
        parameters = [tuple(word.split("=", 1)) for word in words if re.match(r"\w+=", word)]
        plain = next((word for word in words if re.fullmatch(r"\w[\w-]*", word)), "tester")
        if verb == "WATCH":
            parameters.append(("watch", "true"))
        elif method not in ("GET", "DELETE") and "fieldManager" not in dict(parameters):
            parameters.append(("fieldManager", plain))

        response = self.send(method, f"{path}?{urlencode(parameters)}", headers, body)
        if verb == "WATCH" and response.status == 200:
            answer = [parsed(response.readline()) for _ in range(int(plain))]
            self.api.close()
        else:
            answer = parsed(response.read())
        self.named |= {word[1:]: answer.get("metadata", {}) for word in words if word.startswith("@")}

        warnings = [text for text in response.headers.get_all("Warning", []) if "berth" not in text]
        kept = {"status": response.status, "warnings": steady(sorted(warnings)), "answer": steady(answer)}
        if "-owners" in words:
            kept["answer"]["metadata"].pop("managedFields", None)
        if "~" in words:
            kept["answer"] = answer.get("reason") if isinstance(answer, dict) else "NotFound"
        if "!" in words:
            kept = {"refused": response.status >= 400}
        if is_repeat:
            kept["changed"] = answer != self.last_answer
        if self.with_rows and response.status < 300:
            kept["row"] = steady(parsed(self.send("GET", place + "?includeObject=None", TABLE).read()))
        self.last_answer = answer
        return kept


def play(port, script, namespace, with_rows=False):
    """Gives (request, answer) for each request."""
    player = Player(port, namespace, with_rows)
    with contextlib.closing(player.api):
        player.ask("POST namespaces/$NS", "")
        player.ask("POST serviceaccounts/default", "automountServiceAccountToken: false")
        requests = re.finditer(r"^([A-Z].*)\n((?: .*\n)*)", script, re.MULTILINE)
        return [(found[0], player.ask(found[1], textwrap.dedent(found[2]))) for found in requests]


def differences(expected, found, path=""):
    if isinstance(expected, dict) and isinstance(found, dict):
        for key in expected | found:
            yield from differences(expected.get(key, "(absent)"), found.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, (a, b) in enumerate(zip(expected, found, strict=True)):
            yield from differences(a, b, f"{path}[{index}]")
    elif expected != found or type(expected) is not type(found):
        yield f"  {path}\n    kube-apiserver: {expected}\n    berth:          {found}"


def problems(expected, found):
    """For each request None, or how its answers differ."""
    pairs = zip(expected, found, strict=True)
    reports = [(request, "\n".join(differences(a, b))) for (request, a), (_, b) in pairs]
    return [request + wrong if wrong else None for request, wrong in reports]
