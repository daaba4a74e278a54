"""Each spelling is built by the real fpc into a library, which is then loaded and run."""

import sys

import pytest

from support.tools import need, run

UNIT = """unit probe;
{$mode objfpc}{$asmmode %s}
interface
var Shown: longint = 42;
  Listed: longint = 42; cvar; public;
function Fetch(Given: longint): longint; cdecl;
implementation
type TPair = record First, Second: longint end;
const Answer = 42; Typed: longint = 42;
var Own: longint = 42; Pair: TPair = (First: 0; Second: 42);
  Foreign: longint; external 'other' name 'foreign';
threadvar PerThread: longint;
function Ext: longint; cdecl; external 'other' name 'ext';
function Near42: longint; cdecl; begin Result := 42 end;
function Fetch(Given: longint): longint; cdecl;
var Local: longint;
begin
  Local := 42; PerThread := 42;
  asm
    %s
    %s
  end ['rax'];
end;
end.
"""
LIBRARY = "library whole;\nuses probe;\nexports Fetch name 'fetch', Listed;\nbegin end.\n"
CALLER = "import ctypes; print(ctypes.CDLL('./libwhole.so').fetch(42))"

ROWS = [
    ("att", "movl Own,%eax", "refused", "error absolute-address"),
    ("intel", "mov eax,[own]", "refused", "error absolute-address"),
    ("att", "movl Typed,%eax", "refused", "error absolute-address"),
    ("intel", "MOV EAX,Pair.Second", "refused", "error absolute-address"),
    ("att", "movq $Own,%rax; movl (%rax),%eax", "text relocation", "error absolute-address"),
    ("intel", "mov rax,offset Own; mov eax,[rax]", "text relocation", "error absolute-address"),
    ("att", "movl $42,%eax; jmp .Lout; .quad Own; .Lout:", "text relocation", "error read-only-pointer"),
    ("intel", "mov eax,42; jmp @out; dq @Out; @out:", "text relocation", "error read-only-pointer"),
    ("att", "movl $Own,%eax", "link fails", "error absolute-address"),
    ("att", "movl Listed(%rip),%eax", "link fails", "warning preemptible-reference"),
    ("intel", "mov eax,[rip+Listed]", "link fails", "warning preemptible-reference"),
    ("att", "movl Foreign(%rip),%eax", "link fails", "error preemptible-reference"),
    # The unit alone does not show that the library keeps this one to itself. fpc warns too.
    ("att", "movl Shown(%rip),%eax", "right", "warning preemptible-reference"),
    ("att", "movl Own(%rip),%eax", "right", None),
    ("intel", "mov eax,[rip+Pair.Second]", "right", None),
    ("att", "movq Listed@GOTPCREL(%rip),%rax; movl (%rax),%eax", "right", None),
    ("intel", "mov rax,qword ptr [Foreign wrt ..gotpcrel]; mov eax,[rax]", "right", None),
    ("intel", "mov rax,qword ptr [rip+Own wrt ..gotpcrel]", "refused", "error invalid-asm"),
    ("att", "movq Own@GOTPCREL,%rax; movl (%rax),%eax", "wrong", "error got-misuse"),
    ("att", "call Ext", "link fails", "error call-without-plt"),
    ("intel", "call ext", "link fails", "error call-without-plt"),
    ("att", "call Ext@PLT", "right", None),
    ("intel", "call qword ptr [Ext wrt ..gotpcrel]", "right", None),
    ("att", "movl PerThread(%rip),%eax", "wrong", "error tls-model"),
    ("att", "movq PerThread@GOTPCREL(%rip),%rax; movl (%rax),%eax", "wrong", "error tls-model"),
    ("att", "movl Local,%eax", "right", None),
    ("intel", "mov eax,Given", "right", None),
    ("att", "movl $Answer,%eax", "right", None),
    ("intel", "lea rax,[rip+Pair]; mov eax,[rax].TPair.Second", "right", None),
    ("att", "call Near42", "right", None),
    ("att", "movq Own@GOT(%rbx),%rax", "refused", "error invalid-asm"),
    ("att", "movl Own@GOTOFF(%rbx),%eax", "refused", "error invalid-asm"),
    ("intel", "mov eax,[rel Own]", "refused", "error invalid-asm"),
    ("intel", "call Ext wrt ..plt", "refused", "error invalid-asm"),
    ("intel", "call Ext@PLT", "refused", "error invalid-asm"),
]


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    (folder / "other.c").write_text("int foreign = 42; int ext(void) { return 42; }")
    run(need("x86_64-linux-gnu-gcc"), "-shared", "-fPIC", "other.c", "-o", "libother.so", cwd=folder)
    return folder


def outcome(folder, other):
    flags = ["-Cg", f"-Fl{other}", f"-k-rpath={other}"]
    if run(need("fpc"), *flags, "probe.pas", cwd=folder, check=False).returncode:
        return "refused"
    if run("fpc", *flags, "whole.pas", cwd=folder, check=False).returncode:
        return "link fails"
    if "TEXTREL" in run(need("readelf"), "-d", "libwhole.so", cwd=folder).stdout:
        return "text relocation"
    said = run(sys.executable, "-IS", "-c", CALLER, cwd=folder, check=False).stdout
    return "right" if said == "42\n" else "wrong"


@pytest.mark.parametrize(("mode", "code", "built", "verdict"), ROWS)
def test_row(piclint, write, tmp_path, other, mode, code, built, verdict):
    write("probe.pas", UNIT % (mode, code, "movl %eax,Result" if mode == "att" else "mov Result,eax"))
    write("whole.pas", LIBRARY)
    report = piclint("check", "--format=json", "--target=x86-64", "--link=shared", "probe.pas").json
    assert [f"{f['severity']} {f['rule']}" for f in report["findings"]] == [verdict] * bool(verdict)
    assert not report["unchecked"]
    assert not any(finding["fixes"] for finding in report["findings"])
    assert outcome(tmp_path, other) == built
