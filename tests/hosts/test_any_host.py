"""The main jobs, with nothing but Python. `make test-windows` runs these under Wine."""

import json
import os
import struct
import subprocess
import sys
from pathlib import Path

COMMAND = [sys.executable, "-m", "piclint"]
EXAMPLES = Path(__file__).parents[2] / "examples"
FAULTY = 'int gain;\nint f(int x) {\n    asm("imull gain, %0" : "+r"(x));\n    return x;\n}\n'


def run(*words, cwd, sent=None):
    done = subprocess.run([*COMMAND, *words], cwd=cwd, input=sent, capture_output=True, timeout=120)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return done


def report(*words, cwd):
    return json.loads(run("check", "--target", "i386", "--format", "json", *words, cwd=cwd).stdout)


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def test_the_demo():
    done = run("check", "--link", "shared", "examples", cwd=EXAMPLES.parent)
    assert done.returncode == 1
    assert os.path.join("examples", "scale.c").encode() in done.stdout
    assert b"unchecked:" not in done.stdout + done.stderr


def test_a_fix_keeps_crlf(tmp_path):
    save(tmp_path / "src/a.c", FAULTY.replace("\n", "\r\n"))
    assert b"--- a/src/a.c\n" in run("check", "--diff", "--target", "i386", cwd=tmp_path).stdout
    assert run("check", "--fix", "--target", "i386", cwd=tmp_path).returncode == 0
    fixed = FAULTY.replace('gain, %0" : "+r"(x)', '%[gain], %0" : "+r"(x) : [gain] "m"(gain)')
    assert (tmp_path / "src/a.c").read_bytes() == fixed.replace("\n", "\r\n").encode()


def test_workers_find_what_one_process_finds(tmp_path):
    save(tmp_path / "LICENSE", "")
    save(tmp_path / ".gitignore", "src/old/\n")
    save(tmp_path / "src/old/a.c", FAULTY)
    save(tmp_path / "include/lib/name.h", '#define NAME "gain"\n')
    for number in range(30):
        save(tmp_path / f"src/{number}.c", "#include <lib/name.h>\n" + FAULTY.replace(" gain,", ' " NAME ",'))
    found = report("-j2", cwd=tmp_path)
    assert found == report("-j1", "--no-cache", cwd=tmp_path)
    assert {each["symbol"] for each in found["findings"]} == {"gain"}
    assert [each["path"] for each in found["findings"]] == [os.path.join("include", "lib", "name.h")]


def test_a_baseline_has_the_same_paths_everywhere(tmp_path):
    save(tmp_path / "src/a.c", FAULTY)
    run("check", "--target", "i386", "--write-baseline", "known.json", cwd=tmp_path)
    assert '"src/a.c"' in (tmp_path / "known.json").read_text()
    assert report("--baseline", "known.json", cwd=tmp_path)["findings"] == []


def test_a_database_is_quoted_as_its_system_quotes(tmp_path):
    save(tmp_path / "my headers/name.h", '#define NAME "gain"\n')
    save(tmp_path / "a.c", '#include "name.h"\n' + FAULTY.replace(" gain,", ' " NAME ",'))
    command = f'{tmp_path / "i686-linux-gnu-gcc"} -fPIC "-I{tmp_path / "my headers"}" -c {tmp_path / "a.c"}'
    save(
        tmp_path / "compile_commands.json",
        json.dumps([{"directory": str(tmp_path), "command": command, "file": "a.c"}]),
    )
    assert [each["symbol"] for each in report(cwd=tmp_path)["findings"]] == ["gain"]


def test_why_and_elf(tmp_path):
    save(tmp_path / "a.c", FAULTY)
    log = (
        b"ld: a.o: relocation R_X86_64_32S against symbol `gain' can not be used when making a shared object"
    )
    assert b"a.c:3" in run("why", cwd=tmp_path, sent=log).stdout
    # An i386 object with only the null section. Ctrl-Z and CRLF would trip a file that is read as text.
    head = struct.pack("<HHIIIIIHHHHHH", 1, 3, 1, 0x1A0A0D, 0, 52, 0, 52, 0, 0, 40, 1, 0)
    (tmp_path / "a.o").write_bytes(b"\x7fELF\1\1\1".ljust(16, b"\0") + head + bytes(40))
    done = run("elf", ".", cwd=tmp_path)
    assert (done.returncode, b" 1 " in done.stdout + done.stderr) == (0, True)


def test_an_exchange_with_the_server(tmp_path):
    save(tmp_path / "a.c", FAULTY)
    document = {"uri": (tmp_path / "a.c").as_uri(), "languageId": "c", "version": 1, "text": FAULTY}
    with subprocess.Popen([*COMMAND, "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(method, params, **more):
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
            server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            server.stdin.flush()

        def receive():
            length = int(server.stdout.readline().split()[1])
            while server.stdout.readline().strip():
                pass
            return json.loads(server.stdout.read(length))

        send("initialize", {"capabilities": {}, "rootUri": tmp_path.as_uri()}, id=1)
        receive()
        send("textDocument/didOpen", {"textDocument": document})
        assert [each["code"] for each in receive()["params"]["diagnostics"]] == ["absolute-address"]
        send("shutdown", None, id=2)
        receive()
        send("exit", None)
        assert server.wait(60) == 0
