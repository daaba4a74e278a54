"""Types into FFmpeg's x86 files through `piclint server`, and times each edit until its diagnostics arrive.

    python benchmarks/typing_latency.py FFMPEG_BUILD_FOLDER

The peer is the file's own command from compile_commands.json. Times are wall times, since a user waits
for those. Linux only: memory and the server's CPU time are read from /proc.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import PICLINT, measure

FILES = (
    "libavcodec/x86/cavsdsp.c",
    "libavcodec/x86/vc1dsp_mmx.c",
    "libavcodec/x86/mpegvideoenc.c",
    "libavcodec/x86/hpeldsp_init.c",
    "libswscale/x86/swscale.c",
    "libavcodec/x86/me_cmp_init.c",
)
# What an edit costs depends on how much asm it changes, so the kinds are timed apart. The first two go into
# the last function, and the third into the template that stands in the middle of the file.
TYPED = {
    "C": "total{number} += scale(width, {register} + 1); // one more row",
    "asm": '__asm__("movl table{number}, %%e{register}x" ::: "e{register}x");',
    "a template": "incl table{number}; ",
}
SPEED_UP = 4
COMPLETION_SECONDS = 0.05
MEMORY_GROWTH = 1.05


class Editor:
    """The least of a client, so that the times are the server's."""

    def __init__(self, build):
        self.server = subprocess.Popen([PICLINT, "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        options = {"settings": {"databaseFolder": str(build)}}
        self.send("initialize", {"capabilities": {}, "initializationOptions": options}, id=1)
        self.receive()
        self.send("initialized", {})

    def send(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self):
        length = int(self.server.stdout.readline().split()[1])
        while self.server.stdout.readline().strip():
            pass
        return json.loads(self.server.stdout.read(length))

    def wait_for(self, uri, version):
        while True:
            params = self.receive().get("params", {})
            if (params.get("uri"), params.get("version")) == (uri, version):
                return params["diagnostics"]

    def complete(self, uri, line, column):
        place = {"textDocument": {"uri": uri}, "position": {"line": line, "character": column}}
        self.send("textDocument/completion", place, id="completion")
        while self.receive().get("id") != "completion":
            pass

    def type_into(self, path, kind, edits, completes=False):
        """Yields each edit's seconds. It types a statement, deletes it, and types the next."""
        uri, text = path.as_uri(), path.read_text()
        item = {"uri": uri, "languageId": "c", "version": 0, "text": text}
        self.send("textDocument/didOpen", {"textDocument": item})
        self.wait_for(uri, 0)
        line, column = where_to_type(text, kind)
        for version, (start, end, typed) in enumerate(islice(keystrokes(kind), edits), 1):
            start, end = ({"line": line, "character": column + offset} for offset in (start, end))
            change = {
                "textDocument": {"uri": uri, "version": version},
                "contentChanges": [{"range": {"start": start, "end": end}, "text": typed}],
            }
            began = time.perf_counter()
            self.send("textDocument/didChange", change)
            if completes:  # while the check of that edit is running
                self.complete(uri, line, start["character"] + len(typed))
            else:
                self.wait_for(uri, version)
            yield time.perf_counter() - began
        self.send("textDocument/didClose", {"textDocument": {"uri": uri}})

    def resident_mib(self):
        return (
            int(Path(f"/proc/{self.server.pid}/statm").read_text().split()[1])
            * os.sysconf("SC_PAGE_SIZE")
            / 2**20
        )

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def close(self):
        self.server.stdin.close()
        self.server.wait()


def where_to_type(text, kind):
    offset = text.rindex("\n}") + 1
    if kind == "a template":
        statements = list(re.finditer(r"__asm__", text))
        offset = text.index('"', statements[len(statements) // 2].end()) + 1
    return text.count("\n", 0, offset), offset - text.rfind("\n", 0, offset) - 1


def keystrokes(kind):
    """Each statement is new, so that no cache has seen it."""
    for number, register in enumerate(cycle("abcd")):
        statement = TYPED[kind].format(number=number, register=register)
        yield from ((column, column, letter) for column, letter in enumerate(statement))
        yield 0, len(statement), ""


def compile_seconds(entry):
    words = entry.get("arguments") or shlex.split(entry["command"])
    with TemporaryDirectory() as scratch:
        words[words.index("-o") + 1] = f"{scratch}/unit.o"
        if "-MF" in words:
            words[words.index("-MF") + 1] = f"{scratch}/unit.d"
        return measure(words, cwd=entry["directory"], statuses=(0,)).cpu


def time_typing(editor, path, kind, compiling, edits):
    typing = editor.type_into(path, kind, edits + 1)
    next(typing)  # opening the file and the first edit are not timed
    cpu = editor.cpu_seconds()
    times = list(typing)
    cpu = (editor.cpu_seconds() - cpu) / edits
    median, worst = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    met = median * SPEED_UP <= compiling
    print(
        f"{path.name}, typing {kind}: median {median * 1000:.0f} ms, 95th percentile {worst * 1000:.0f} ms,",
        f"mean CPU {cpu * 1000:.0f} ms;",
        f"compiling {compiling * 1000:.0f} ms CPU, {compiling / median:.1f}x",
        f"(goal: {SPEED_UP}x, {'met' if met else 'MISSED'})",
    )
    return met


def time_completion(editor, path, compiling, edits):
    times = list(editor.type_into(path, "a template", edits, completes=True))
    median, worst = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    met = median <= COMPLETION_SECONDS
    print(
        f"{path.name}, completion: median {median * 1000:.0f} ms, 95th percentile {worst * 1000:.0f} ms;",
        f"{compiling / median:.0f}x as fast as compiling",
        f"(goal: {COMPLETION_SECONDS * 1000:.0f} ms, {'met' if met else 'MISSED'})",
    )
    return met


def watch_memory(editor, path, edits):
    sizes = [editor.resident_mib() for _ in editor.type_into(path, "asm", edits)]
    peaks = [max(sizes[part * edits // 5 : (part + 1) * edits // 5]) for part in range(5)]
    met = peaks[-1] <= peaks[0] * MEMORY_GROWTH
    shown = ", ".join(f"{peak:.0f}" for peak in peaks)
    print(f"{path.name}: peak MiB in each fifth of {edits:,} edits: {shown} ({'flat' if met else 'GROWING'})")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path, help="the folder of FFmpeg's compile_commands.json")
    parser.add_argument("--edits", type=int, default=100, help="timed in each file")
    parser.add_argument("--memory-edits", type=int, default=5000, help="in the last file; 0 for none")
    parser.add_argument("--files", nargs="+", default=FILES)
    arguments = parser.parse_args()
    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    chosen = [next(entry for entry in entries if entry["file"].endswith(name)) for name in arguments.files]
    paths = [Path(entry["directory"], entry["file"]).resolve() for entry in chosen]
    editor = Editor(arguments.build.resolve())
    met = []
    for path, compiling in zip(paths, map(compile_seconds, chosen), strict=True):
        kinds = [kind for kind in TYPED if kind != "a template" or "__asm__" in path.read_text()]
        met += [time_typing(editor, path, kind, compiling, arguments.edits) for kind in kinds]
        met += [time_completion(editor, path, compiling, arguments.edits)] if "a template" in kinds else []
    if arguments.memory_edits:
        met.append(watch_memory(editor, paths[-1], arguments.memory_edits))
    editor.close()
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
