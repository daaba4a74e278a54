import pytest

WIDE = "--target x86-64 --link shared"


def test_scopes(expect):
    expect(
        """
        unit a; {$mode delphi}
        interface
        type TKind = (One, Two);
          TBox = class(TObject)
            Count: Integer;
            class var Made: Integer;
          public
            procedure Fill(Total: Integer); virtual;
          end;
          TCall = procedure(Total: Integer) of object;
          TOther = class;
        procedure Outer(Level: Integer);
        implementation
        const Size = 4;
        var Count, Total, Level: Integer; Name: record Total: Byte end; Same: Integer absolute Total;
        procedure TBox.Fill(Total: Integer);
        asm mov eax, [rdi + Count]; add eax, total; add eax, Two + Size + $FF + 10h + type Level
            add eax, Made; mov rax, offset TBox.Fill; mov eax, vmtoffset TBox.Fill
        //           ^^^^ error absolute-address
        //                                      ^^^^ error absolute-address
            add eax, LEVEL
        //           ^^^^^ error absolute-address
        end;
        procedure Outer;
        const Table: array[0..1] of Byte = (1, 2);
          procedure Inner; var Total: Integer; begin asm mov eax, Total; mov eax, Level end end;
        begin
          case Level of 1: begin end end;
          asm mov al, byte ptr Table[rax] { mov eax, Count } // mov eax, Count
        //                     ^^^^^ error absolute-address
              mov al, Name.Total
        //            ^^^^ error absolute-address
              mov eax, Same
        //             ^^^^ error absolute-address
          end;
        end;
        end.
        """,
        WIDE,
        name="a.pas",
    )


def test_conditionals_includes_and_used_units(expect):
    expect(
        """
        library a; {$define Fast}
        uses Tables;
        var g, Listed: longint;
        {$I Part}
        procedure Run; assembler;
        asm
        {$if defined(CPUX86_64) and not defined(FPC_PIC)}
            movl g, %eax
        {$elseif FPC_FULLVERSION >= 30000}
            movl g(%rip), %eax
            movl Listed(%rip), %eax
        //       ^^^^^^ error preemptible-reference
        {$else}
            movl g, %eax
        {$endif}
            movl $Rows, %eax
            movl Cells, %eax
        //       ^^^^^ error absolute-address
            movl $Unheard, %eax
        //  ^ unchecked
        end;
        exports Run, Listed;
        begin end.
        //- part.inc
        procedure Step; assembler;
        asm (*$IFDEF FAST*) incl G (*$ENDIF*) end;
        //                       ^ error absolute-address
        //- tables.pp
        unit Tables; interface const Rows = 2; var Cells: longint; implementation end.
        """,
        WIDE,
        name="a.lpr",
    )


def test_i386(expect):
    expect(
        """
        unit a; interface implementation
        var g: longint;
        procedure ext; cdecl; external 'c';
        procedure right; assembler; asm
            call .L1
        .L1: popl %ecx
            addl $_GLOBAL_OFFSET_TABLE_+1,%ecx
            movl g@GOT(%ecx),%eax
            call *ext@GOT(%ecx)
            call right
        end;
        procedure wrong; assembler; asm
            movl g@GOT(%ebx),%eax
        //       ^ warning got-misuse
            movl g,%eax
        //       ^ error absolute-address
            movl $g,%eax
        //        ^ error absolute-address
            movl g@GOTOFF(%ebx),%eax
        //        ^^^^^^^ error invalid-asm
            call ext@PLT
        //          ^^^^ error invalid-asm
            call ext
        //       ^^^ error call-without-plt
        end;
        {$asmmode intel}
        procedure other; assembler; asm
            mov eax, [eax].offset g
        //                        ^ warning got-misuse
            mov eax, offset g
        //                  ^ error absolute-address
        end;
        end.
        """,
        "--target i386 --link shared",
        name="a.pas",
    )


def test_advice_mentions_the_flag_and_the_syntax_in_use(piclint, write):
    write("a.pas", "\ufeffUNIT a;\r\nINTERFACE VAR g: byte; IMPLEMENTATION BEGIN ASM MOV AL, G END END.")
    said = piclint("check", *WIDE.split()).out
    assert "`qword ptr [g wrt ..gotpcrel]`" in said
    assert "-Cg" in said


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pas", "begin asm .type tag, @object; movl $1, %eax end end."),
        ("a.pp", "class asm { package { 'nasm': ensure => present } }\n"),
        ("a.pp", "# install asm tools\nnode default { include asm }\n"),
        ("a.pas", "var g: byte; begin {$ifdef CPUARM} asm ldr r0, =g end {$endif} end."),
        ("a.pas", "var g: byte; begin asm lis r3, g@ha; lwz r3, g@l(r3); blr end end."),
        ("a.pas", "var g: byte; begin writeln('asm mov al, g end') { asm mov al, g end } end."),
    ],
)
def test_silent(expect, name, text):
    expect(text, name=name)


@pytest.mark.parametrize(
    ("name", "head", "severity"),
    [
        ("a.pas", "program a;", "warning"),
        ("a.pas", "unit a; interface uses Windows; implementation", "warning"),
        ("a.pas", "unit a; interface uses Winapi.Messages; implementation", "warning"),
        ("a.pas", "unit a; interface implementation procedure p; external 'KERNEL32.DLL';", "warning"),
        ("msdos/video/a.pas", "unit a; interface implementation", "warning"),
        ("a.pas", "unit a; interface uses {$ifdef windows} Windows, {$endif} Dos; implementation", "error"),
        ("twin/a.pas", "unit a; interface implementation procedure p; external 'c';", "error"),
    ],
)
def test_module_that_may_need_no_pic(piclint, write, name, head, severity):
    def severities(*options):
        return [f["severity"] for f in piclint("check", "--format=json", *options).json["findings"]]

    write(name, f"{head} var g: byte; begin asm movb g, %al end end.")
    assert severities() == severities("--target=i386") == [severity]
    assert severities("--target=i386", "--link=pie") == ["error"]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("{$i self}", "16"),
        ("{$i 0}", "20,000 includes"),
        ("procedure p; assembler; asm " + "nop;" * 150_001 + " end;", "300,000 tokens"),
    ],
    ids=["nested includes", "includes that multiply", "asm"],
)
def test_past_a_limit_the_rest_of_the_module_is_checked(piclint, write, text, limit):
    write("self.inc", "{$i self}" * 24)
    for number in range(7):
        write(f"{number}.inc", f"{{$i {number + 1}}}" * 9 * (number < 6))
    write("a.pas", f"library a; var g: byte; {text}\nbegin asm movb g, %al end end.")
    report = piclint("check", "--format=json", "--target=i386", "a.pas").json
    assert {f"limit of {limit}" in entry["reason"] for entry in report["unchecked"]} == {True}
    assert [finding["symbol"] for finding in report["findings"]] == ["g"]


def test_an_include_that_cannot_be_read_may_hold_the_only_asm(piclint, write):
    write("a.pas", "library a; {$i wide.txt} begin end.")
    write("wide.txt", "procedure p; begin asm nop end end;".encode("utf-16"))
    (entry,) = piclint("check", "--format=json", "--target=i386").json["unchecked"]
    assert entry["path"] == "a.pas" and "UTF-16" in entry["reason"]


def test_other_targets_are_unchecked(expect):
    expect("begin\nasm nop end\n//^ unchecked\nend.", "--target aarch64", name="a.pas")


@pytest.mark.parametrize(
    "text",
    [
        "var g: byte;\nprocedure p; assembler;\nasm movb g, %al end;\n",
        ".text\ng: movb g, %al\n",
        "section .text\ng: mov al, [g]\n",
        'void f(void) { asm("g: movb g, %al"); }\n',
    ],
)
def test_include_file_on_its_own_is_told_by_its_text(piclint, write, text):
    write("a.inc", text)
    findings = piclint("check", "--format=json", "--target=i386").json["findings"]
    assert "absolute-address" in [finding["rule"] for finding in findings]
