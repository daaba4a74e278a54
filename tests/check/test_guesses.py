"""What a finding rests on when a configuration header is missing."""

import subprocess

import pytest

from support.tools import compiler, need, run

FAULT = 'int count; asm("incl count");\n'


@pytest.fixture
def severities(piclint):
    command = ["check", "--format", "json", "--target", "i386", "-I.", "a.c"]
    return lambda: [finding["severity"] for finding in piclint(*command).json["findings"]]


@pytest.mark.parametrize("macro", ["CONFIG_FAST", "CONFIG_DEBUG_LOCKS", "ENABLE_TRACING"])
@pytest.mark.parametrize("test", ["ifdef", "ifndef"])
def test_both_ways_of_an_option_are_read(severities, write, macro, test):
    write("a.c", f'#include "config.h"\n#{test} {macro}\n{FAULT}#endif\n')
    assert severities() == ["warning"]


@pytest.mark.parametrize(
    ("outer", "inner"), [("<outer.h>", '"inner.h"'), ('"outer.h"', "<inner.h>"), ("<inner.h>", None)]
)
def test_a_header_rests_on_the_conditions_that_led_to_it(severities, write, outer, inner):
    write("a.c", f'#include "config.h"\n#ifdef CONFIG_FAST\n#include {outer}\n#endif\n')
    write("outer.h", f"#include {inner}\n")
    write("inner.h", FAULT)
    assert severities() == ["warning"]


def test_data_is_not_blamed_on_the_one_machine_that_its_macros_do_not_know(piclint, write):
    word = "#if __x86_64__ || __aarch64__\n#define WORD .quad\n#else\n#define WORD .long\n#endif\n"
    write("a.S", word + "#ifdef SHARED\n.data\n#else\n.section .rodata\n#endif\ntable: WORD table\n")
    (finding,) = piclint("check", "--format", "json", "a.S").json["findings"]
    assert finding["when"] == "!defined(SHARED)" and "riscv64" not in finding["message"]


def outcome(piclint, target, name="a.S"):
    report = piclint("check", "--format", "json", "--target", target, name).json
    return [each["symbol"] for each in report["findings"]], " ".join(e["reason"] for e in report["unchecked"])


@pytest.mark.parametrize("line", ["movl total(%ebx), %eax", "subl $total, %ebx"])
def test_an_offset_that_no_file_defines_is_a_macro_where_others_are_missing(piclint, write, line):
    write("a.S", f'#include "common.h"\nf: {line}\n')
    assert outcome(piclint, "i386")[0] == ["total"]
    write("a.S", f'#include "asmoff.h"\nf: {line}\n')
    assert outcome(piclint, "i386")[0] == ["total"] * ("$" in line)
    write("a.S", f'#include "common.h"\nENTRY(f)\n{line}\n')
    symbols, reasons = outcome(piclint, "i386")
    assert not symbols and "taken for a constant" in reasons
    write("b.c", "int total[4];\n")
    assert outcome(piclint, "i386")[0] == ["total"]


@pytest.mark.parametrize(("defined", "symbols"), [("total", []), ("other", ["total"])])
def test_a_name_is_a_missing_macro_if_some_file_has_such_a_macro(piclint, write, defined, symbols):
    write("a.S", '#include "offsets.h"\nf: ldr r0, =total\n')
    write("tools/generic.h", f"#define {defined} 16\n")
    assert outcome(piclint, "arm")[0] == symbols


def test_a_move_that_sets_flags_is_not_taken_for_aarch64s(piclint, write):
    call = 'asm("bl g; movs %0, #1" : "=r"(r) :: "r0", "r1", "r2", "r12", "r14", "cc", "memory");'
    write("a.c", f"int f(void) {{ int r; {call} return r; }}\n")
    (finding,) = piclint("check", "--format", "json").json["findings"]
    assert finding["targets"] == ["arm"]


@pytest.mark.parametrize(("mark", "symbols"), [("hidden", []), ("globl", ["wake"])])
def test_a_definition_that_cannot_be_read_is_taken_at_its_word(piclint, write, mark, symbols):
    write("a.S", '#include "sysdep.h"\nf: pushl %eax\ncall wake\n')
    write("b.S", f'#include "sysdep.h"\n.{mark} wake\nENTRY(wake)\nret\n')
    found, reasons = outcome(piclint, "i386")
    assert found == symbols and ("taken to be hidden" in reasons) == (not symbols)


@pytest.mark.parametrize(
    ("header", "options", "count"),
    [('#include "config.h"', "--link shared", 0), ("", "", 0), ("", "--link shared", 2)],
)
def test_a_branch_that_hides_a_name_counts_if_the_build_is_open(piclint, write, header, options, count):
    data = ".data\n.globl p\n#if SYSTEM != WINDOWS\n.hidden p\n#endif\np: .long 0\n"
    write("a.S", f"{header}\nf: incl p(%rip)\n{data}")
    write("b.S", f"{header}\ng: decl p(%rip)\n")
    report = piclint("check", "--format", "json", *options.split()).json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 2 - count)


def test_a_name_that_one_of_two_rival_files_hides_is_unchecked(piclint, write):
    write("a.s", "f: incl p(%rip)\n")
    write("one.s", ".data\n.globl p\n.hidden p\np: .long 0\n")
    write("two.s", ".data\n.globl p\np: .long 0\n")
    assert "taken to be hidden" in outcome(piclint, "x86-64", "a.s")[1]
    assert piclint("check", "--format", "json", "--link", "shared", "a.s").json["findings"]


@pytest.mark.parametrize(("name", "count"), [("a_x86_64_gas.S", 0), ("a_x86.S", 1), ("a_i386_amd64.S", 1)])
def test_a_files_name_may_rule_out_i386(piclint, write, name, count):
    write(name, ".globl f\nf: call g@PLT\nret\n")
    assert len(piclint("check", "--format", "json").json["findings"]) == count


def test_a_unique_label_is_shown_as_it_was_spelt(piclint, write):
    write("a.c", 'int f(void) { int r; asm("movl $here%=, %0; here%=:" : "=r"(r)); return r; }')
    assert "`here%=` is addressed" in piclint("check", "--target", "i386").out


def test_the_other_width_does_not_define_a_symbol(piclint, write):
    write("a.s", "f: movl caps(%rip), %eax\n")
    write("b.s", "g: pushl %ebx\n.comm caps, 16, 4\n")
    write("c.c", '__attribute__((visibility("hidden"))) int caps;\n')
    assert outcome(piclint, "x86-64", "a.s") == ([], "")


@pytest.mark.parametrize(("head", "count"), [(".def f; .scl 2; .type 32; .endef", 0), (".globl f", 1)])
def test_a_file_with_coff_directives_is_not_judged_as_elf(piclint, write, head, count):
    write("a.s", f"{head}\nf: call *__imp_Unwind(%rip)\n")
    report = piclint("check", "--format", "json", "a.s").json
    assert (len(report["findings"]), len(report["skipped"])) == (count, 1 - count)


@pytest.mark.parametrize(("defined", "count"), [("stoi", 0), ("_stoi", 1)])
def test_c_names_with_an_underscore_are_another_formats(piclint, write, defined, count):
    write("a.s", "f: pushl %eax\ncall _stoi\n")
    write("b.c", f"int {defined}(void) {{ return 1; }}\n")
    report = piclint("check", "--format", "json").json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 1 - count)


@pytest.mark.parametrize(
    ("head", "count"), [(".globl _f", 0), (".globl _f, g", 1), (".globl _f; .type _f, @function", 1), ("", 1)]
)
def test_a_file_with_only_such_names_needs_no_definition_in_the_tree(piclint, write, head, count):
    write("a.s", f"{head}\ng: _f: pushl %eax\ncall _printf\n")
    report = piclint("check", "--format", "json").json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 1 - count)


@pytest.mark.parametrize(("head", "count"), [(".import g", 0), ('.segment "CODE"', 0), (".extern g", 1)])
def test_another_assemblers_directive_gives_its_jump_away(piclint, write, head, count):
    write("a.s", f"{head}\nf: clc\njmp g\n")
    assert len(piclint("check", "--format", "json").json["findings"]) == count


@pytest.mark.parametrize(
    ("name", "recipe", "count"),
    [
        ("startup_m4.s", "", 0),
        ("startup.s", "cc -shared", 1),
        ("started.s", "", 1),
        ("a.s", "CC = arm-none-eabi-gcc", 0),
    ],
)
def test_a_name_or_a_compiler_gives_firmware_away(piclint, write, name, recipe, count):
    write(name, ".thumb\nf: ldr r0, =stack\n")
    write("Makefile", recipe)
    assert len(piclint("check", "--format", "json").json["findings"]) == count


@pytest.mark.parametrize(
    ("line", "targets"),
    [("addl $4, %0", ["i386"]), ("push %1; pop %1", ["i386"]), ("addl $4, %k0", ["i386", "x86-64"])],
)
def test_the_sizes_of_operands_show_32_bit_code(piclint, write, line, targets):
    write("a.c", f'void f(int *p, int n) {{ asm("{line}; movl $1, %%esi" : "+r"(p), "+r"(n)); }}')
    (finding,) = piclint("check", "--format", "json").json["findings"]
    assert finding["targets"] == targets


@pytest.mark.parametrize(("macro", "count"), [("LIB_BOOL_X64", 0), ("LIB_BOOL_WIDE", 1)])
def test_a_macro_with_the_other_widths_name_is_off(piclint, write, macro, count):
    write("a.c", f'#include "config.h"\n#if {macro}\n{FAULT}#endif\n')
    assert len(piclint("check", "--format", "json", "--target", "i386").json["findings"]) == count


@pytest.mark.parametrize(("folder", "count"), [("mingw-w64-crt", 0), ("apple-x86", 0), ("apple-pie", 1)])
def test_a_folders_name_may_start_with_another_system(piclint, write, folder, count):
    write(f"{folder}/a.s", "f: pushl %eax\ncall g\n")
    assert len(piclint("check", "--format", "json").json["findings"]) == count


@pytest.mark.parametrize(("head", "count"), [(".private_extern _f", 0), (".hidden _f", 1)])
def test_a_file_with_darwins_directives_is_not_for_elf(piclint, write, head, count):
    write("a.s", f"{head}\n_f: movl _CAPS(%rip), %eax\n")
    assert len(piclint("check", "--format", "json").json["findings"]) == count


@pytest.mark.parametrize(("entry", "count"), [("_start", 0), ("begin", 1)])
def test_a_unit_may_define_the_entry_in_asm(piclint, write, entry, count):
    write("a.c", f'asm("{entry}: pushl %eax; call run");\n')
    assert len(piclint("check", "--format", "json").json["findings"]) == count


@pytest.mark.parametrize(
    ("shared", "own", "count"), [("pushq %rbx", "popl %ebx", 0), ("nop", "popl %rbx", 1)]
)
def test_a_target_that_refuses_a_files_common_lines_was_not_meant(piclint, write, shared, own, count):
    write("a.S", f"f: {shared}\n#ifdef __LP64__\npopq %rbx\n#else\n{own}\n#endif\n")
    assert len(piclint("check", "--format", "json").json["findings"]) == count


@pytest.mark.parametrize(
    ("head", "template", "symbols"),
    [
        ("", "mov eax, [ebx+4]", []),
        ("", "mov eax, gain", ["gain"]),
        ("", "movl eax, %%eax", ["eax"]),
        ("", "incl eax", ["eax"]),
        ("", "push eax", ["eax"]),
        ("int eax;", "mov eax, [4]", ["eax"]),
        ('asm("push %ebx");', "mov eax, [4]", ["eax"]),
    ],
)
def test_bare_registers_show_a_unit_to_be_in_intel_syntax(piclint, write, head, template, symbols):
    write("a.c", f'{head}\nvoid f(void) {{ asm volatile("{template}" ::: "eax", "memory"); }}\n')
    found = piclint("check", "--format", "json", "--target", "i386", "--select", "absolute-address").json
    assert [each["symbol"] for each in found["findings"]] == symbols


@pytest.mark.parametrize(("flags", "count"), [([], 0), (["--target", "i386"], 1)])
def test_a_64_bit_address_in_data_was_not_meant_for_32_bits(piclint, write, flags, count):
    write("a.s", ".data\n.quad f\n")
    assert len(piclint("check", "--format", "json", *flags).json["findings"]) == count


@pytest.mark.parametrize(
    ("recipes", "count"),
    [
        ({"Makefile": "cc -pie -o tool *.o"}, 0),
        ({"CMakeLists.txt": "add_executable(tool a.s)"}, 0),
        ({"CMakeLists.txt": "add_executable(t a.s)\ntarget_link_libraries(t ${SDL_LIBRARIES})"}, 0),
        ({"Makefile": "$(error no shared SDL library)\ncc -no-pie -o tool *.o"}, 0),
        ({"CMakeLists.txt": "add_executable(t)\npybind11_add_module(m a.s)"}, 1),
        ({"meson.build": "executable('t')\nlibrary('a', 'a.s')"}, 1),
        ({"Makefile.am": "bin_PROGRAMS = t\nlib_LIBRARIES = $(ALL)"}, 1),
        ({"Makefile.am": "bin_PROGRAMS = t\nnoinst_LIBRARIES = liba.a\nt_LDADD = liba.a"}, 0),
        ({"Makefile": "tool: a.o\n\t$(CC) -o $@ $^"}, 0),
        ({"Makefile": "a.o: a.s\n\t$(CC) -c -o $@ $^"}, 1),
        ({"Makefile": "include rules\ntool: a.o\n\t$(CC) -o $@ $^"}, 1),
        ({"Makefile": "include config.mk\n-include $(OBJS:.o=.d)\ntool: a.o\n\t$(CC) -o $@ $^"}, 0),
        ({"Makefile": "include mk/lib.mk\ntool: a.o\n\t$(CC) -o $@ $^"}, 1),
        ({"Makefile": "include lib.mk\ntool: a.o\n\t$(CC) -o $@ $^", "lib.mk": "LDFLAGS = -shared"}, 1),
        ({"Makefile": "OUT = a.so\n$(OUT): a.o\n\t$(CC) $(LDFLAGS) -o $@ $^"}, 1),
        ({"Makefile": "cc -o tool *.o"}, 1),
        ({"Makefile": "cc -pie -o tool *.o\n$(AR) r libtool.a *.o"}, 1),
        ({"Makefile": "cc -pie -o tool *.o", "CMakeLists.txt": "add_executable(t)\nadd_library(a a.s)"}, 1),
        ({"Makefile": "tool: a.o\n\t$(CC) -fPIC -o $@ $^"}, 0),
        ({"Makefile": "tool: a.o\n\t -$(LINK) -o $@ $^"}, 0),
        ({"CMakeLists.txt": "add_library(a a.s)", "cmake/flags.cmake": "-Wl,--version-script=a"}, 0),
        ({"CMakeLists.txt": "add_library(a a.s)", "cmake/FindZ.cmake": "-Wl,--version-script=a"}, 1),
        ({"t.pro": "TEMPLATE = app"}, 0),
        ({"t.pro": "TEMPLATE = app", "a.pro": "TEMPLATE = lib"}, 1),
        ({"SConstruct": "env.Program('t', 'a.s')"}, 0),
        ({"SConstruct": "env.Program('t')\nenv.SharedLibrary('a', 'a.s')"}, 1),
        ({"Makefile.linux": "tool: a.o\n\t$(CC) -o $@ $^"}, 0),
        ({"unix/Makefile": "tool: ../a.o\n\t$(CC) -o $@ $^"}, 0),
        ({"tests/Makefile": "tool: ../a.o\n\t$(CC) -o $@ $^"}, 1),
        ({"unix/Makefile": "cc -pie ../a.o", "jni/Android.mk": "include $(BUILD_SHARED_LIBRARY)"}, 1),
        ({"unix/Makefile": "cc -pie ../a.o", "setup.py": ""}, 1),
    ],
)
def test_a_tree_of_programs_overrides_none_of_its_symbols(piclint, write, recipes, count):
    for name, text in {**recipes, "a.s": "incl n(%rip)\n.data\n.globl n\nn: .long 0\n"}.items():
        write(name, text)
    report = piclint("check", "--format", "json").json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 1 - count)


@pytest.mark.parametrize(("recipe", "count"), [("cc -no-pie -o tool *.o", 0), ("cc -shared *.o", 1)])
def test_what_only_nasm_reads_may_be_a_programs_too(piclint, write, recipe, count):
    need("nasm")
    write("Makefile", recipe)
    write("f.c", "void f(void) {}\n")
    write("a.asm", "bits 32\n%strlen N 'ab'\nextern f\nsection .text\ncall f\n")
    report = piclint("check", "--format", "json").json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 1 - count)


@pytest.mark.parametrize(("name", "status"), [("policy.pp", 0), ("font.cp", 0), ("._a.c", 0), ("wide.c", 2)])
def test_binary_files_that_share_a_suffix_are_only_listed(piclint, write, name, status):
    write(name, "\x0f\0\0\0")
    result = piclint("check")
    assert result.status == status and name in result.out + result.err


@pytest.mark.parametrize("test", ["ifndef ASM_FILE", "ifdef HAVE_ASM_USCORE", "ifdef vax"])
def test_a_branch_that_no_elf_build_assembles_is_skipped(piclint, write, test):
    write("a.S", f'#include "config.h"\nf: pushl %eax\n#{test}\nincl count\n#endif\n')
    report = piclint("check", "--format", "json").json
    assert not report["findings"] and [each["line"] for each in report["skipped"]] == [3]


@pytest.mark.parametrize(("visibility", "count"), [(":data hidden", 0), (":data", 2)])
def test_a_definition_is_found_behind_a_prefix_of_two_words(piclint, write, visibility, count):
    names = ("my_lib_pw_one", "my_lib_pw_one.end")
    write("a.asm", f"default rel\nextern {', '.join(names)}\nlea rax, [{names[0]}]\nlea rax, [{names[1]}]\n")
    marks = "".join(f"global my_lib_%1{label}{visibility}\n" for label in ("", ".end"))
    write("b.asm", f"%macro const 1\n{marks}my_lib_%1:\n%endmacro\nconst pw_one\ndw 1\n.end:\n")
    report = piclint("check", "--format", "json", "--target", "x86-64").json
    assert len(report["findings"]) == count


SWITCHED = {
    "a.S": "f: pushl %ebx\n#ifdef PIC\nincl n@GOTOFF(%ebx)\n#else\nincl n\n#endif\n.data\nn: .long 0\n",
    "a.asm": "push ebx\n%ifdef PIC\nnop\n%else\ninc dword [eax+n]\n%endif\nsection .data\nn: dd 0\n",
    "a.c": 'int n;\nvoid f(void) {\n#ifndef PIC\nasm("pushl n; popl n");\n#endif\n}\n',
}


@pytest.mark.parametrize(
    ("recipes", "silent"),
    [
        ({}, ""),
        ({"configure.ac": "LT_INIT"}, "a.S a.asm a.c"),
        ({"Makefile": "CFLAGS += -fPIC -DPIC"}, "a.S a.asm a.c"),
        ({"Makefile": "# -DPIC\nCFLAGS += -fPIC -DPICTURE"}, ""),
        ({"configure": 'ASFLAGS="$ASFLAGS -DPIC"'}, "a.S a.asm"),
        ({"CMakeLists.txt": "", "src/CMakeLists.txt": "set(CMAKE_ASM_NASM_FLAGS -DPIC)"}, "a.S a.asm"),
        ({"configure.ac": "LT_INIT", "CMakeLists.txt": "add_library(a SHARED)"}, ""),
        ({"other/Makefile": "CFLAGS = -DPIC"}, ""),
    ],
)
def test_pic_is_defined_if_every_build_system_defines_it(piclint, write, recipes, silent):
    for name, text in {**recipes, **{f"src/{name}": text for name, text in SWITCHED.items()}}.items():
        write(name, text)

    def faulty(*flags):
        report = piclint("check", "--format", "json", "--target", "i386", *flags).json
        return {each["path"].removeprefix("src/") for each in report["findings"]}

    assert faulty() == SWITCHED.keys() - set(silent.split())
    assert faulty("--link", "pie") == SWITCHED.keys()


@pytest.mark.parametrize("user", ["a.s", "a.asm"])
@pytest.mark.parametrize(
    ("recipe", "symbols"),
    [
        ("-Wl,-Bsymbolic", ["absent"]),
        ("-Wl,--version-script=link.T", ["absent"]),
        ("-fvisibility=hidden", ["absent", "in_asm"]),
        ("-Wl,-Bsymbolic-functions", ["absent", "in_asm", "in_c"]),
    ],
)
def test_build_files_that_keep_symbols_local_leave_them_unchecked(piclint, write, user, recipe, symbols):
    names = ["absent", "in_asm", "in_c"]
    form = "incl {0}(%rip)\n" if user == "a.s" else "extern {0}\ninc dword [rel {0}]\n"
    write(user, "".join(map(form.format, names)))
    write("b.c", "int in_c;\n")
    write("c.s", ".data\n.globl in_asm\nin_asm: .long 0\n")
    write("Makefile", f"FLAGS = {recipe}\n")
    report = piclint("check", "--format", "json", user).json
    assert [each["symbol"] for each in report["findings"]] == symbols
    assert any("-Bsymbolic" in each["reason"] for each in report["unchecked"]) == (symbols != names)
    assert len(piclint("check", "--format", "json", "--link", "shared", user).json["findings"]) == 3


@pytest.mark.parametrize(
    ("script", "makefile", "count"),
    [
        ("cc -shared -Wl,-Bsymbolic *.o", None, 0),
        ("cc -shared *.o", "FLAGS = -Wl,-Bsymbolic", 1),
        ("make -j4", "FLAGS = -Wl,-Bsymbolic", 0),
    ],
)
def test_a_script_is_a_build_file_if_it_links(piclint, write, script, makefile, count):
    write("a.s", "incl gain(%rip)\n")
    write("b.c", "int gain;\n")
    write("build.sh", script + "\n")
    if makefile:
        write("Makefile", makefile + "\n")
    assert len(piclint("check", "--format", "json").json["findings"]) == count


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("a.s", ".globl _start\n_start: pushl $stack", 0),
        ("a.s", "f: pushl $stack\nmovl %eax, %cr3", 0),
        ("a.s", "f: pushl $stack\nmovl %eax, %ebx", 1),
        ("a.s", ".globl _start\nf: pushl $_start", 1),
        ("a.s", ".globl Reset_Handler\nReset_Handler: ldr r0, =stack", 0),
        ("a.S", "#include <linux/linkage.h>\nf: movl stack, %eax\npushl %eax", 0),
        ("a.c", 'int g; void Reset_Handler(void) { asm("movw r0, #:lower16:g" ::: "r0"); }', 0),
        ("a.s", "begin: pushl $stack\ncall main", 0),
        ("a.asm", "bits 32\nextern table\nlgdt [table]", 0),
        ("a.s", "f: movz x0, #:abs_g0_nc:vectors\nmsr vbar_el1, x0", 0),
        ("a.s", "f: movz x0, #:abs_g0_nc:vectors\nmrs x1, midr_el1", 1),
        ("a.s", "f: cpsid i\nmovw r0, #:lower16:stack", 0),
        ("a.s", "f: lui a0, %hi(trap)\ncsrw mtvec, a0", 0),
    ],
)
def test_start_up_and_kernel_code_is_not_taken_for_a_librarys(piclint, write, name, text, count):
    write(name, text + "\n")
    report = piclint("check", "--format", "json").json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 1 - count)
    assert piclint("check", "--format", "json", "--link", "shared").json["findings"]


@pytest.mark.parametrize(("name", "count"), [("elf", 0), ("elf32", 0), ("aout", 1)])
def test_either_name_of_the_32_bit_format_is_met(piclint, write, name, count):
    test = f"%ifnidn __OUTPUT_FORMAT__,{name}"
    write("a.asm", f"bits 32\n{test}\ninc dword [n]\n%endif\nsection .data\nn: dd 0\n")
    assert len(piclint("check", "--format", "json").json["findings"]) == count


@pytest.mark.parametrize(("beside", "count"), [("unix", 0), ("lose", 1)])
def test_a_folder_named_win_is_for_windows_beside_one_for_unix(piclint, write, beside, count):
    write("win/a.s", "f: pushl $f\n")
    write(f"{beside}/b.c", "int b;\n")
    assert len(piclint("check", "--format", "json").json["findings"]) == count


@pytest.mark.parametrize(("recipe", "count"), [("-ffreestanding", 0), ("-ffreestanding -shared", 2), ("", 2)])
def test_a_freestanding_tree_makes_no_library(piclint, write, recipe, count):
    write("Makefile", f"FLAGS = {recipe}\n")
    write("i386/a.c", 'int n;\nvoid f(void) { asm("pushl n; popl %%ebx" ::: "ebx", "memory"); }\n')
    report = piclint("check", "--format", "json").json
    assert (len(report["findings"]), bool(report["unchecked"])) == (count, not count)


@pytest.mark.parametrize(
    ("name", "count"),
    [("a_win32.s", 0), ("a_win32p_mul.s", 0), ("win32_unix.s", 1), ("a-macosx.s", 0), ("sine_win.s", 1)],
)
def test_a_files_name_may_give_it_to_another_system(piclint, write, name, count):
    write(name, "f: pushl $f\n")
    assert len(piclint("check", "--format", "json").json["findings"]) == count
    assert len(piclint("check", "--format", "json", name).json["findings"]) == 1


@pytest.mark.parametrize(("macro", "symbols"), [("LIB_HIDDEN", []), ("LIB_FUNCTION", ["wake"])])
def test_a_missing_macro_named_for_hiding_is_taken_to_hide(piclint, write, macro, symbols):
    write("a.S", f'#include "sysdep.h"\nf: pushl %eax\ncall wake\n.globl wake\n{macro}(wake)\nwake: ret\n')
    assert outcome(piclint, "i386")[0] == symbols


def test_a_header_decides_a_machines_macro_that_its_includer_tests(piclint, write):
    write("cpu.h", "#ifdef __i386__\n#define MY_CPU_X86\n#endif\n")
    write("a.c", '#include "cpu.h"\nint n;\n#ifdef MY_CPU_X86\nvoid f(void) { asm("incl n"); }\n#endif\n')
    assert [outcome(piclint, target, "a.c")[0] for target in ("i386", "x86-64")] == [["n"], []]


def test_an_arm_for_old_compilers_is_not_judged_as_apples(piclint, write):
    old = '#if __GNUC__ < 10\nasm(".symver f, f@@V1");\n#endif\n'
    write("a.c", f'#ifndef ON_DARWIN\n{old}#else\nasm(".globl _f");\n#endif\n')
    assert piclint("check", "--format", "json").json["findings"] == []


@pytest.mark.parametrize(
    ("target", "code", "count"),
    [
        ("i386", "cmpl $0, (%eax)\njne g", 1),
        ("i386", "cmp $0, (%eax)\njne g", 0),
        ("arm", "ldrbne r0, [r1]\nldr r0, g", 1),
        ("arm", "ldrneb r0, [r1]\nldr r0, g", 0),
    ],
)
def test_what_only_clang_gets_wrong_counts_if_it_takes_the_file(
    piclint, write, tmp_path, target, code, count
):
    write("a.s", f"f: {code}\n.globl g\ng: nop\n")
    assert len(outcome(piclint, target, "a.s")[0]) == count
    assert (run(*compiler("clang", target), "-c", "a.s", cwd=tmp_path, check=False).returncode == 0) == count


@pytest.mark.parametrize(("switch", "count"), [("OBJ_FORMAT_win32", 0), ("OBJ_FORMAT_elf", 1)])
def test_a_nasm_switch_for_another_format_is_off(piclint, write, switch, count):
    write("a.asm", f"bits 32\nextern v\n%ifdef {switch}\nmov eax, [v]\n%endif\nret\n")
    assert len(outcome(piclint, "i386", "a.asm")[0]) == count


@pytest.mark.parametrize(("head", "count"), [("{}", 0), ("#ifdef ON_DOS\n{}\n#endif", 1)])
def test_a_file_for_another_system_is_not_judged_as_elf(piclint, write, head, count):
    write("a.c", head.format("#include <go32.h>") + '\nint g; asm("f: pushl $g");\n')
    report = piclint("check", "--format", "json").json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 1 - count)
    assert piclint("check", "--format", "json", "--target", "i386").json["findings"]


@pytest.mark.parametrize(
    ("clobber", "other", "count"), [("ebx", "incl %0", 1), ("rbx", "incl %0", 0), ("ebx", "incq %0", 0)]
)
def test_ebx_is_no_trouble_in_code_that_is_for_x86_64(piclint, write, clobber, other, count):
    write(
        "a.c",
        f"""
        #ifdef FAST
        void f(int a) {{ asm volatile("cpuid" : "+a"(a) : : "{clobber}", "ecx", "edx"); }}
        void g(long *p) {{ asm("{other}" : "+m"(*p)); }}
        #endif
        """,
    )
    assert len(piclint("check", "--format", "json", "--select", "pic-register").json["findings"]) == count


@pytest.mark.parametrize(
    "statement", ['"movl %eax, %ecx; incl %ecx" : : : "ecx"', '"incl %%eax; decl %%eax"']
)
def test_wrong_percent_signs_make_one_finding(piclint, write, statement):
    write("a.c", f"void f(void) {{ asm({statement}); }}")
    (found,) = piclint("check", "--format", "json", "--target", "i386").json["findings"]
    assert found["message"].startswith(("`%eax`", "`%%eax`"))


def test_a_register_without_its_percent_sign_gets_no_safe_fix(piclint, write):
    write("a.c", 'void f(void) { asm("push ebx; pop ebx" :); }')
    first, _ = piclint("check", "--format", "json", "--target", "i386").json["findings"]
    assert first["help"].startswith("write `%%ebx` for the register")
    assert not any(fix["safe"] for fix in first["fixes"])


@pytest.mark.parametrize(
    ("test", "targets"),
    [("CPU(X86_64)", ["x86-64"]), ("defined _X86_", ["i386"]), ("FAST(X86_64)", ["i386", "x86-64"])],
)
def test_a_test_for_one_width_keeps_the_other_out(piclint, write, test, targets):
    write("a.c", f'#if {test}\nint f(int a) {{ asm volatile("cpuid" : "+a"(a)); return a; }}\n#endif\n')
    (finding,) = piclint("check", "--format", "json", "--select", "undeclared-clobber").json["findings"]
    assert finding["targets"] == targets


def found_in(piclint, name):
    return piclint("check", "--format", "json", name).json["findings"]


@pytest.mark.parametrize(("kind", "count"), [("unsigned", 1), ("unsigned long long", 0)])
@pytest.mark.parametrize(("declarator", "value"), [("n", "n"), ("*p", "p[1]")])
def test_a_64_bit_operand_is_not_guessed_to_be_for_i386(piclint, write, kind, count, declarator, value):
    statement = f'asm("popcnt %1, %0" : "=b"(r) : "r"({value}));'
    write("a.c", f"long f({kind} {declarator}) {{ __typeof__({value}) r; {statement} return r; }}\n")
    assert [each["rule"] for each in found_in(piclint, "a.c")] == ["pic-register"] * count


@pytest.mark.parametrize(("register", "count"), [("xmm0", 1), ("zmm0", 0)])
def test_avx_512_is_not_guessed_to_meet_an_old_compiler(piclint, write, register, count):
    write("a.c", f'void f(int n) {{ asm volatile("decl %%ebx" : "+b"(n) :: "{register}"); }}\n')
    assert [each["rule"] for each in found_in(piclint, "a.c")] == ["pic-register"] * count


def test_a_register_among_lines_in_intel_syntax_is_no_symbol(piclint, write):
    write("a.s", "f: movl (%edi), %eax\npush edi\n")
    assert outcome(piclint, "i386", "a.s")[0] == ["edi"]
    write("a.s", "f: movl (%edi), %eax\nmov dword ptr top, edi\npush edi\n")
    symbols, reasons = outcome(piclint, "i386", "a.s")
    assert not symbols and "taken for a macro, a label or a register" in reasons


def test_a_finding_rests_on_the_branch_that_its_macro_took(piclint, write):
    write("features.h", "#if __ARM_ARCH >= 7\n#define HAVE_V7\n#endif\n")
    macro = "#ifdef HAVE_V7\nmovw r0, #:lower16:(\\name - .)\n#else\nldr r0, =\\name\n#endif\n"
    use = "#ifdef __ARM_NEON__\nf: vmov.32 d0[0], r2\naddress table\n#endif\n.data\ntable: .word 1\n"
    write("a.S", f'#include "features.h"\n.macro address name\n{macro}.endm\n{use}')
    (finding,) = found_in(piclint, "a.S")
    assert "__ARM_NEON__" in finding["when"] and "__ARM_ARCH" in finding["when"]


def test_a_nasm_macros_own_label_gives_one_finding(piclint, write):
    macro = "%macro delta 0\ncall %%here\n%%here: pop ebx\nsub ebx, %%here\n%endmacro\n"
    write("a.asm", f"bits 32\n{macro}delta\ndelta\n")
    assert [each["symbol"] for each in found_in(piclint, "a.asm")] == ["%%here"]


@pytest.mark.parametrize(
    ("target", "words"), [("arm", "leaves a text relocation"), ("aarch64", "cannot be linked")]
)
def test_a_distance_to_an_exported_symbol_says_what_the_linker_does(piclint, write, target, words):
    write("a.s", ".text\nf: nop\n.long table - f\n.data\n.globl table\ntable: .long 1\n")
    (finding,) = piclint("check", "--format", "json", "--target", target, "a.s").json["findings"]
    link = [*compiler("gcc", target), "-shared", "-nostdlib", "a.s", "-o", "a.so"]
    assert words in finding["message"]
    assert (subprocess.run(link, capture_output=True, check=False).returncode == 0) is (target == "arm")


@pytest.mark.parametrize("other", [None, "Makefile", "build/unix/configure", "SConstruct"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("src/a.c", FAULT),
        ("src/a.asm", "bits 32\nextern count\ninc dword [count]\n"),
        ("src/b.asm", "%use smartalign\n%use masm\nbits 32\nextern count\ninc dword [count]\n"),
    ],
)
def test_what_only_visual_studio_builds_is_not_judged_as_elf(piclint, write, name, text, other):
    need("nasm")
    for path in filter(None, ("game.vcxproj", other)):
        write(path, "")
    write(name, text)
    report = piclint("check", "--format", "json").json
    assert bool(report["findings"]) is bool(other)
    assert any("only Visual Studio" in each["reason"] for each in report["unchecked"]) is not bool(other)
    assert piclint("check", "--format", "json", "--target", "i386").json["findings"]


@pytest.mark.parametrize(("macro", "count"), [("__INTELLISENSE__", 0), ("__CDT_PARSER__", 0), ("QUICK", 1)])
def test_no_build_defines_an_editors_macro(piclint, write, macro, count):
    write("a.c", f"#ifdef {macro}\n{FAULT}#endif\n")
    assert len(found_in(piclint, "a.c")) == count


@pytest.mark.parametrize(
    ("line", "symbols"), [("ALIAS(mask, %mm2)", []), ("define(mask,%mm2)dnl", []), ("ENTRY(mask)", ["mask"])]
)
def test_a_name_that_only_an_unread_line_could_define_is_unchecked(piclint, write, line, symbols):
    write("a.s", f"{line}\n.text\nf: paddb mask, %mm0\n")
    found, reasons = outcome(piclint, "i386", "a.s")
    assert found == symbols and reasons


@pytest.mark.parametrize(("place", "target"), [("fs:n@tpoff", "x86-64"), ("gs:n@ntpoff", "i386")])
def test_the_thread_pointer_shows_the_width(piclint, write, place, target):
    write("a.c", f'extern __thread int n;\nvoid f(void) {{ asm("incl %%{place}" ::: "memory"); }}\n')
    (finding,) = found_in(piclint, "a.c")
    assert finding["targets"] == [target] and "local-exec" in finding["message"]


@pytest.mark.parametrize(("directive", "count"), [(".functype g () -> ()", 0), (".text", 1)])
def test_webassembly_is_another_machines(piclint, write, directive, count):
    write("a.S", f"{directive}\nf: call g\n")
    assert len(found_in(piclint, "a.S")) == count


def test_x86_64_always_has_sse2(piclint, write):
    write("a.c", f"#ifndef __SSE2__\n{FAULT}#endif\n")
    assert [each["targets"] for each in found_in(piclint, "a.c")] == [["i386"]]


def test_a_branch_is_read_though_anothers_macros_leave_out_its_file(piclint, write):
    feature = "#ifdef __SSE2__\n#define HAS_SSE2 1\n#endif\n"
    choice = "#ifdef __SSE2__\n#define KIND 2\n#else\n#define KIND 1\n#endif\n"
    write("a.c", f'{feature}{choice}#if KIND == 1\nasm("nop");\n#include "old.c"\n#endif\n')
    inner = f"#if defined HAS_SSE2\nint plain;\n#else\n{FAULT}#endif\n"
    write("old.c", f"#if defined HAS_SSE2 || defined USE_ASM\n{inner}#endif\n")
    report = piclint("check", "--format", "json", "--target", "i386").json
    assert ["__SSE2__" in each["when"] for each in report["findings"]] == [True] and not report["unchecked"]


@pytest.mark.parametrize(("folder", "count"), [("asm_rv32i", 0), ("asm_rv64i", 1), ("rv64_rv32", 1)])
def test_a_folder_for_32_bit_riscv_is_another_machines(piclint, write, folder, count):
    write(f"{folder}/a.S", "f: lui a0, %hi(g)\n")
    assert len(found_in(piclint, ".")) == count


@pytest.mark.parametrize(
    ("name", "text", "targets"),
    [
        ("a.asm", "extern f\nsection .data\nt dd 0, f\n", None),
        ("a.asm", "%ifdef X\n%endif\nsection .data\nu: db 1\nt dq u\n", None),
        ("a.asm", "extern f\nsection .rodata\nt dd 0, f\n", ["i386"]),
        ("a.asm", "extern f\nsection .data\nt dd 0, f\nsection .text\nmov rax, 1\n", ["x86-64"]),
        ("a.s", ".data\nt: .long 0, f\n", None),
        ("a.s", ".data\nt: .long 0, f\n.text\nmovq $1, %rax\n", ["x86-64"]),
    ],
)
def test_data_alone_is_for_the_width_of_its_pointers(piclint, write, name, text, targets):
    write(name, text)
    found = piclint("check", "--format", "json", name).json["findings"]
    assert [each["targets"] for each in found] == ([targets] if targets else [])


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("mov esi, ALLOC_FLAGS", 0),
        ("or dword ptr [rax], Thread_Busy", 0),
        ("mov esi, [ALLOC_FLAGS]", 1),
        ("mov esi, counter", 1),
    ],
)
def test_a_bare_name_in_intel_syntax_may_be_a_missing_constant(piclint, write, line, count):
    write("a.S", f'#include "made.h"\n.intel_syntax noprefix\nf: push rax\n{line}\n')
    assert len(piclint("check", "--format", "json", "a.S").json["findings"]) == count


def test_an_anchor_is_called_by_its_name(piclint, write):
    write("a.s", ".data\n.set .LANCHOR0, . + 0\n.long 1\n.text\nlui a1, %hi(.LANCHOR0)\n")
    (finding,) = piclint("check", "--format", "json", "--target", "riscv64", "a.s").json["findings"]
    assert finding["message"].startswith("`.LANCHOR0`")


@pytest.mark.parametrize(("other", "count"), [('asm("nop");', 0), ("a = 0;", 1)])
@pytest.mark.parametrize("arms", ["#ifdef J9X86\n{0}\n#else\n{1}", "#ifdef JIT_X64\n{1}\n#else\n{0}"])
def test_an_arm_for_x86_beside_other_asm_is_for_32_bits(piclint, write, arms, other, count):
    statement = 'asm("xchgl %%ebx, %0; incl %%ebx; xchgl %%ebx, %0" : "+D"(a));'
    write("a.c", f"int f(int a) {{\n{arms.format(statement, other)}\n#endif\nreturn a; }}\n")
    assert len(piclint("check", "--format", "json", "a.c").json["findings"]) == count


@pytest.mark.parametrize(("macro", "count"), [("GAME_DOS", 0), ("USE_DOS_NEWLINES", 1)])
def test_a_branch_for_dos_is_not_guessed_to_be_built(piclint, write, macro, count):
    write("a.c", f"#ifdef {macro}\n{FAULT}#endif\n")
    assert len(piclint("check", "--format", "json", "a.c").json["findings"]) == count


@pytest.mark.parametrize(("defined", "count"), [("board", 0), ("_board", 1), ("other", 1)])
def test_a_statement_may_put_an_underscore_before_a_c_name(piclint, write, defined, count):
    write("a.c", f'int {defined}; void f(void) {{ asm("pushl _board; popl _board"); }}\n')
    report = piclint("check", "--format", "json", "--select", "absolute-address").json
    assert (bool(report["findings"]), len(report["unchecked"])) == (count, 1 - count)


@pytest.mark.parametrize(("label", "symbols"), [("one", []), ("two", ["one"])])
def test_a_label_may_follow_an_undefined_macro(piclint, write, label, symbols):
    write("a.c", f'asm("f: b.eq one\\n" MISSING(a) "{label}: ret");\n')
    assert outcome(piclint, "aarch64", "a.c")[0] == symbols


@pytest.mark.parametrize(
    ("recipe", "flags", "count"),
    [
        ("cc -no-pie -o tool *.o", [], 0),
        ("cc -no-pie -o tool *.o", ["--link", "pie"], 2),
        ("cc -no-pie -o tool *.o", ["--target", "i386"], 1),
        ("cc -no-pie -o tool *.o\ncc -pie -o other *.o", [], 0),
        ("cc -no-pie -o tool *.o\ncc -shared *.o", [], 2),
        ("tool: a.o\n\t$(CC) -o $@ $^", [], 1),
    ],
)
def test_a_program_at_a_fixed_address_needs_no_pic(piclint, write, recipe, flags, count):
    write("Makefile", recipe)
    write("a.c", 'int n; void f(void) { asm volatile("pushl n; popl %%ebx" ::: "ebx", "memory"); }\n')
    report = piclint("check", "--format", "json", *flags).json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, not count)


@pytest.mark.parametrize(
    ("entry", "recipe", "flags", "count"),
    [
        ("main", "", [], 0),
        ("f", "cc -pie *.o", [], 0),
        ("f", "", [], 2),
        ("main", "", ["--link", "shared"], 2),
    ],
)
def test_a_program_reaches_its_own_thread_locals(piclint, write, entry, recipe, flags, count):
    write("Makefile", recipe)
    write("a.s", f".globl {entry}, n\n{entry}: movq %fs:t@tpoff, %rax\nincl n(%rip)\n.data\nn: .long 0\n")
    report = piclint("check", "--format", "json", *flags).json
    assert (len(report["findings"]), bool(report["unchecked"])) == (count, not count)


def test_nasm_with_no_section_is_known_by_its_global(piclint, write):
    write("a.s", "global f\nf: push ebp\nmov eax, [ebp+8]\npop ebp\nret\n")
    report = piclint("check", "--format", "json").json
    assert not report["findings"] and not report["unchecked"]


@pytest.mark.parametrize("paste", ["p##name", "p ## name", "p##p##name"])
def test_an_empty_prefix_leaves_the_space_in_front_of_it(piclint, write, paste):
    write("a.S", f"#define CALL(p, name) call {paste}\nf: pushl %eax\nCALL(, other)\n")
    assert outcome(piclint, "i386") == (["other"], "")


@pytest.mark.parametrize("body", ["N(call)N(other)", "call __VA_OPT__(other)", "E(call)other"])
def test_words_that_a_macro_brings_together_stay_apart(piclint, write, body):
    macros = f"#define N(x) x\n#define E(x, ...) x __VA_OPT__(x)\n#define CALL(...) {body}\n"
    write("a.S", f"{macros}f: pushl %eax\nCALL(1)\n")
    assert outcome(piclint, "i386") == (["other"], "")


@pytest.mark.parametrize(("header", "symbols"), [("types.S", []), ("types.h", ["task__next"])])
def test_missing_assembly_may_hold_a_members_offset(piclint, write, header, symbols):
    write("a.S", f'#include "{header}"\nf: movq %rdx, (task__next)(%rdi)\n')
    assert outcome(piclint, "x86-64")[0] == symbols


@pytest.mark.parametrize(("names", "count"), [("a b", 2), ("a b c", 0)])
def test_many_unknown_displacements_are_a_missing_headers_offsets(piclint, write, names, count):
    lines = "".join(f"movq %rdx, task_{name}(%rdi)\n" for name in names.split())
    write("a.S", f'#include "defines.h"\nf: {lines}')
    assert len(outcome(piclint, "x86-64")[0]) == count


@pytest.mark.parametrize("name", ["Makefile", "Kbuild"])
def test_a_kernel_module_is_no_library(piclint, write, name):
    write("Makefile", "all:\n\tcc -o tool tool.o\n\tcc -shared *.o\n")
    write(f"module/{name}", "obj-m := hook.o\n")
    for path in "a.s", "module/a.s":
        write(path, "incl n(%rip)\n")
    report = piclint("check", "--format", "json").json
    assert [each["path"] for each in report["findings"]] == ["a.s"]


@pytest.mark.parametrize(
    ("recipe", "flags", "count"),
    [
        ("", [], 0),
        ("-pie", [], 1),
        ("-fPIC", [], 1),
        ("", ["--link", "pie"], 1),
        ("", ["--select", "all"], 1),
    ],
)
def test_old_gcc_lends_ebx_to_a_plain_program(piclint, write, recipe, flags, count):
    write("Makefile", f"tool: a.c\n\t$(CC) {recipe} -o $@ $^\n")
    write("a.c", 'void f(void) { asm volatile("nop" ::: "ebx"); }\n')
    assert len(piclint("check", "--format", "json", "--target", "i386", *flags).json["findings"]) == count


@pytest.mark.parametrize(("name", "symbols"), [("__ZL2pi", []), ("_ZL2pi", ["_ZL2pi"])])
def test_a_cxx_name_with_a_prefix_is_another_formats(piclint, write, name, symbols):
    write("a.s", f"f: pushl %eax\nfldt {name}\n")
    assert [each["symbol"] for each in piclint("check", "--format", "json").json["findings"]] == symbols


@pytest.mark.parametrize(
    ("recipes", "folder", "rest", "count"),
    [
        ({}, "src", "", 2),
        ({}, "tests/x86", "", 0),
        ({}, "Examples", "", 0),
        ({}, "latest", "", 2),
        ({"tests/Makefile": "cc -shared *.o"}, "tests", "", 2),
        ({}, "src", "int main(void) { return 0; }", 0),
        ({}, "src", "int main(void);", 2),
        ({}, "src", "#ifdef TRIAL\nint main(void) { return 0; }\n#endif", 2),
    ],
)
def test_a_librarys_tree_has_programs_too(piclint, write, recipes, folder, rest, count):
    for name, text in {"Makefile": "cc -fPIC -shared *.o", **recipes}.items():
        write(name, text)
    code = 'int n; void f(void) { asm("incl n(%%rip)" ::: "memory"); }'
    write(f"{folder}/a.c", f"{code}\n{rest}\n")
    write(f"{folder}/b.c", f'void g(void) {{ asm("pushfl; popfl" ::: "ebx"); }}\n{rest}\n')
    assert len(piclint("check", "--format", "json").json["findings"]) == count
    assert len(piclint("check", "--format", "json", "--link", "shared").json["findings"]) == 2


@pytest.mark.parametrize(
    ("flags", "code", "count"),
    [("", "nop", 1), ("-m64", "nop", 0), ("-m64", "pushfl; popfl", 1), ("-m64\ncc -m32", "nop", 1)],
)
def test_build_files_may_show_that_i386_is_not_meant(piclint, write, flags, code, count):
    write("Makefile", f"cc -shared {flags}")
    write("a.c", f'void f(void) {{ asm("{code}" ::: "ebx"); }}\n')
    assert len(piclint("check", "--format", "json").json["findings"]) == count


@pytest.mark.parametrize(("source", "paths", "count"), [("a.c", [], 0), ("b.c", [], 1), ("a.c", ["a.s"], 1)])
def test_a_listing_beside_its_source_is_not_built(piclint, write, source, paths, count):
    write(source, "void f(void) {}\n")
    write("a.s", '.file "a.c"\nf: pushl $f\n')
    report = piclint("check", "--format", "json", *paths).json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 1 - count)


@pytest.mark.parametrize(
    ("name", "text"), [("a.s", "f: pushl $f\n"), ("a.asm", "bits 32\nsection .text\nf: push f\n")]
)
@pytest.mark.parametrize(
    ("folder", "flags", "count"), [("src", [], 1), ("unit_tests", [], 0), ("tests", ["--link", "pie"], 1)]
)
def test_assembly_among_tests_goes_into_no_library(piclint, write, name, text, folder, flags, count):
    write("Makefile", "cc -shared *.o")
    write(f"{folder}/{name}", text)
    report = piclint("check", "--format", "json", *flags).json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 1 - count)


def test_a_name_that_too_many_units_may_define_is_the_trees_own(piclint, write):
    write("Makefile", "cc -shared -Wl,-Bsymbolic *.o")
    write("a.s", "incl n(%rip)\nincl absent(%rip)\n")
    for number in range(30):
        write(f"u{number}.c", "SHARED int n;\n")
    assert [each["symbol"] for each in piclint("check", "--format", "json").json["findings"]] == ["absent"]


@pytest.mark.parametrize(("folder", "count"), [("src/attic", 0), ("static", 1)])
def test_retired_code_is_only_listed(piclint, write, folder, count):
    write(f"{folder}/a.s", "f: pushl $f\n")
    write(f"{folder}/plain.c", "int n;\n")
    report = piclint("check", "--format", "json").json
    assert (len(report["findings"]), len(report["unchecked"])) == (count, 1 - count)


@pytest.mark.parametrize(
    ("name", "count"), [("a_sysv_macho_gas.S", 0), ("a_pe.s", 0), ("a_sysv_elf_gas.S", 1), ("a_pipe.S", 1)]
)
def test_a_files_name_may_give_its_object_format(piclint, write, name, count):
    write(name, "f: pushl $f\n")
    assert len(piclint("check", "--format", "json").json["findings"]) == count
