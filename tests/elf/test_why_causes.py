"""Failed links whose message says "PIC" or "TLS", with a cause other than the obvious one."""

import os

import pytest

from support.faults import absolute
from support.tools import compiler, need, run

PLAIN = "int total;\nint sum(void) { return total; }\n"


@pytest.fixture
def gcc(tmp_path):
    def invoke(words):
        return run(*compiler("gcc", "x86-64"), "-O2", *words.split(), cwd=tmp_path, check=False).stderr

    return invoke


@pytest.fixture
def why(piclint, write):
    return lambda log: piclint("why", write("build.log", log), "--format", "json").json["causes"]


@pytest.mark.parametrize("debug", ["", "-g"])
def test_a_tls_model_attribute_is_not_a_missing_flag(gcc, why, write, debug):
    write("a.c", '__thread int n __attribute__((tls_model("local-exec")));\nint get(void) { return n; }\n')
    gcc(f"-fPIC {debug} -c a.c")
    (cause,) = why(gcc("-shared a.o"))
    assert cause["cause"] == "declaration"
    assert "`tls_model` attribute" in cause["explanation"]


def test_an_undefined_hidden_symbol(gcc, why, write):
    write("a.c", 'extern int h __attribute__((visibility("hidden")));\nint get(void) { return h; }\n')
    gcc("-fPIC -c a.c")
    (cause,) = why(gcc("-shared a.o"))
    assert (cause["cause"], cause["explanation"][:22]) == ("declaration", "`h` is declared hidden")


@pytest.mark.parametrize("order", ["a.o b.o", "b.o a.o"])
@pytest.mark.parametrize("linker", ["ld.bfd", "ld.gold", "ld.lld-19"])
def test_a_variable_that_is_thread_local_in_one_unit(gcc, why, write, tmp_path, linker, order):
    write("a.c", "extern __thread int depth;\nint get(void) { return depth; }\n")
    write("b.c", "int depth = 1;\n")
    gcc("-fPIC -c a.c b.c")
    os.symlink(need(linker), tmp_path / "ld")
    cause = why(gcc(f"-B{tmp_path} -shared {order}"))[0]
    assert (cause["cause"], cause["explanation"][:23]) == ("declaration", "`depth` is thread-local")


def test_an_installed_archive(gcc, why, write):
    write("a.c", absolute("tcache"))  # shares a name with the C library, and is no part of the link
    (cause,) = why(gcc("-shared -Wl,-u,malloc -l:libc.a"))
    assert (cause["cause"], cause["findings"]) == ("not-pic", [])
    assert "libc.so instead" in cause["next"]


def test_the_start_up_files_of_a_static_program(gcc, why, write):
    write("a.c", PLAIN)
    gcc("-fPIC -c a.c")
    (cause,) = why(gcc("-shared -static a.o"))
    assert cause["next"].startswith("take -static")


def test_a_copy_of_a_protected_variable(gcc, why, write):
    write("p.c", '__attribute__((visibility("protected"))) int p;\nint get(void) { return p; }\n')
    write("main.c", "extern int p;\nint main(void) { return p; }\n")
    gcc("-fPIC -shared p.c -o libp.so")
    gcc("-fPIE -c main.c")
    (cause,) = why(gcc("main.o libp.so"))
    assert cause["next"] == "compile main.c with -fPIC"


@pytest.mark.parametrize(
    ("flag", "causes"), [("-fPIC", ["assembly"]), ("-fPIC -fPIE", ["assembly", "not-pic"])]
)
def test_one_command_may_have_both_faults(gcc, why, write, flag, causes):
    write("a.c", absolute())
    command = f"{flag} -shared a.c"
    assert [cause["cause"] for cause in why(f"gcc {command}\n{gcc(command)}")] == causes


@pytest.mark.parametrize(("flag", "step"), [("", "-save-temps"), ("-flto", "without -flto")])
def test_a_deleted_object_is_not_asked_for(gcc, why, write, flag, step):
    write("a.c", PLAIN)
    (cause,) = why(gcc(f"{flag} -fno-pic -shared a.c"))
    assert (cause["cause"], step in cause["next"]) == ("untraced", True)


def test_save_temps_leads_to_the_cause(gcc, why, write):
    write("a.c", PLAIN)
    (cause,) = why(gcc("-save-temps -fno-pic -shared a.c -o liba.so"))
    assert cause["next"] == "compile a.c with -fPIC"


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-01-02T10:00:00.1234567Z ",
        "2026-01-02T10:00:00Z #12 3.456 ",
        "[  12s] ",
        "[10:00:00] ",
        "10:00:00 ",
    ],
)
def test_a_log_with_a_time_on_each_line(gcc, why, write, tmp_path, stamp):
    write("a.c", PLAIN)
    write("b.c", 'int v;\nvoid f(void) { __asm__("movl %0, %%eax" : : "i"(&v) : "eax"); }\n')
    os.symlink(need("ld.lld-19"), tmp_path / "ld")
    log = gcc("-fno-pic -c a.c") + gcc(f"-B{tmp_path} -shared a.o") + gcc("-fPIC -c b.c")
    causes = why("".join(stamp + line for line in log.splitlines(keepends=True)))
    assert [cause["cause"] for cause in causes] == ["not-pic", "assembly"]
