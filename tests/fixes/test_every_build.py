"""A fix is safe only if it is right in every build that reads the text. Each pair differs in one thing."""

import re

import pytest

I386, X64 = "--target i386", "--target x86-64"
ROUTINE = "\n.data\ng: .long 1\n.text\n.globl f\nf: movl 4(%esp), %eax\n{}\nret\n"
ADD = 'asm("addl g, %0" : "+r"(x));'
WITH_GOT_IN_ECX = (
    ".globl f, t; .data; t: .long 1, 2; .size t, 8; .text; "
    "f: call 1f; 1: popl %ecx; addl $_GLOBAL_OFFSET_TABLE_+(.-1b), %ecx"
)
CLOBBERS = ", ".join(f'"r{n}"' for n in range(1, 10))

# Options, file, the title's start, the text with `@` where they differ, the safe filling and the unsafe one.
# fmt: off
PAIRS = {
    "a stated macro is undefined elsewhere": (f"{I386} -DQUIET", "a.c", "Pass `g`", f"""
        extern int g;
        #ifdef QUIET
        #define ENTER
        #else
        #define ENTER int @ = 0
        #endif
        int f(int x) {{ ENTER; {ADD} return x; }}
    """, "other", "g"),
    "a build file picks Intel's syntax": (I386, "a.c", "Pass `g`", """
        //- a.c
        void g(void);
        void f(void) { asm("call g" : : : "eax", "ecx", "edx", "memory"); }
        //- Makefile
        @CFLAGS = -masm=intel
    """, "# ", ""),
    "a template may be meant for the Intel syntax of a build file": (X64, "a.c", "Pass `g`", """
        //- a.c
        extern int g;
        int f(int x) { asm("@" : "+r"(x)); return x; }
        //- CMakeLists.txt
        set_source_files_properties(b.c PROPERTIES COMPILE_OPTIONS -masm=intel)
    """, "addl g, %0", "{addl g, %0|add %0, g}"),
    "a build file switches vectors off": (X64, "a.c", 'Add "xmm8"', """
        //- a.c
        void f(void) { asm("pxor %%xmm8, %%xmm8" : : : "rax"); }
        //- configure.ac
        CFLAGS="$CFLAGS @"
    """, "-mno-sse4.1", "-mno-sse"),
    "a build file compiles C as C++": (X64, "a.c", "Tie each", """
        //- a.c
        int f(int x) { asm volatile("incl %0" : : "r"(x)); return x; }
        //- Makefile
        %.o: %.@
        \t$(CXX) -c $<
    """, "cpp", "c"),
    "a build file forbids a cast that drops `const`": (X64, "a.c", "Pass `t`", """
        //- a.c
        extern const int t[];
        int f(int x) { asm("addl t+4, %0" : "+r"(x)); return x; }
        //- Makefile
        CFLAGS = -Wcast-qual @
    """, "-Werror=format", "-Werror"),
    "a declaration for newer standards": (X64, "a.c", "Pass `g`", f"""
        #if __STDC_VERSION__ >= 201112L @
        extern int g;
        #endif
        int f(int x) {{ {ADD} return x; }}
    """, "|| 1", ""),
    "a declaration for newer C++": (X64, "a.cc", "Pass `g`", f"""
        #if __cplusplus >= @
        extern int g;
        #endif
        int f(int x) {{ {ADD} return x; }}
    """, "199711L", "201103L"),
    "a declaration that -std=c99 hides": (X64, "a.c", "Pass `optind`", """
        @
        #include <unistd.h>
        int f(int x) { asm("addl optind, %0" : "+r"(x)); return x; }
    """, "extern int optind;", ""),
    "a branch of a system header": (X64, "a.c", "Pass `", """
        #include <time.h>
        int f(int x) { asm("addl @, %0" : "+r"(x)); return x; }
    """, "__daylight", "daylight"),
    "a build file renames the variable": (X64, "a.c", "Pass `g`", f"""
        //- a.c
        extern int g;
        int f(int x) {{ {ADD} return x; }}
        //- Makefile
        CFLAGS = -D@=other
    """, "gain", "g"),
    "CMake renames it": (X64, "a.c", "Pass `g`", f"""
        //- a.c
        extern int g;
        int f(int x) {{ {ADD} return x; }}
        //- CMakeLists.txt
        target_compile_definitions(g PRIVATE FAST @)
    """, "h=g", "g=h"),
    "a forced header renames it": (X64, "a.c", "Pass `g`", f"""
        //- a.c
        extern int g;
        int f(int x) {{ {ADD} return x; }}
        //- names.h
        #define g other
        //- Makefile
        CFLAGS = -include $(TOP)/@.h
    """, "config", "names"),
    "a build file defines a word of the repair": (I386, "a.S", "",
        "//- a.S" + ROUTINE.format("addl e, %eax") + "//- b.c\nint e;\n//- Makefile\nCFLAGS = -D@=1\n",
        "GOTTEN", "GOT"),
    "a build file takes a register away": (I386, "a.c", "Pass `g`", f"""
        //- a.c
        extern int g;
        int f(int x) {{ {ADD} return x; }}
        //- Makefile
        CFLAGS = -ffixed-@
    """, "form", "edi"),
    "a cast drops _Atomic": (X64, "a.c", "Pass `t`", """
        //- a.c
        extern @ int t[4];
        long f(long x) { asm("movq $t+4, %0" : "=r"(x)); return x; }
        //- Makefile
        CFLAGS = -Werror=cast-qual
    """, "", "_Atomic"),
    "char is a macro": (X64, "a.c", "Pass `t`", """
        #define @ wide
        typedef int wide;
        extern int t[];
        int f(int x) { asm("addl t+4, %0" : "+r"(x)); return x; }
    """, "letter", "char"),
    "a conversion is an error": (X64, "a.c", "Pass `t`", """
        //- a.c
        extern int t[];
        int f(int i) { int r; asm("movl t(,%1,4), %0" : "=r"(r) : "r"(i)); return r; }
        //- Makefile
        CFLAGS = -Werror @
    """, "-Wall", "-Wconversion"),
    "an old-style cast is an error": (X64, "a.cc", "Pass `t`", """
        //- a.cc
        extern int t[];
        int f(int i) { int r; asm("movl t(,%1,4), %0" : "=r"(r) : "r"(i)); return r; }
        //- Makefile
        CXXFLAGS = @old-style-cast
    """, "-W", "-Werror="),
    "a far slot of ARM's frame takes registers": ("--target arm", "a.c", 'Add "r9"', f"""
        int f(int x) {{ int room@; asm("mov r9, %0; add %0, r9" : "+r"(x) : : {CLOBBERS[:-6]}); return x; }}
    """, "", "[2000]"),
    "a segment in front is added to an operand": (X64, "a.c", "Pass `e`", """
        __thread int e;
        int f(int x) { asm("@e@tpoff, %0" : "=r"(x)); return x; }
    """, "movl %%fs:", "fs; movl "),
    "a register may hold more than the thread pointer": (X64, "a.c", "Pass `e`", """
        __thread int e[4];
        int f(long x) { asm("movl @e@tpoff(%0), %k0" : "+r"(x)); return x; }
    """, "%%fs:", ""),
    "the other segment is not the thread's": (X64, "a.c", "Pass `e`", """
        __thread int e;
        int f(int x) { asm("movl %%@:e@tpoff, %0" : "=r"(x)); return x; }
    """, "fs", "gs"),
    "clang shares a tied register variable's register": (I386, "a.c", "Pass `t`", """
        int t[4];
        int f(int r) {
            register int *a @ = t;
            asm("addl $4, %1; movl t+8, %0" : "=r"(r), "=r"(a) : "1"(a));
            return r + *a;
        }
    """, "", 'asm("esi")'),
    "the GOT's register is advanced": (I386, "a.s", "Reach `t`", f"""
        {WITH_GOT_IN_ECX}
        addl 4(%esp), @
        movl t@GOTOFF(%ecx), %eax
        ret
    """, "%edx", "%ecx"),
    "the GOT's register is the index": (I386, "a.s", "Reach `t`", f"""
        {WITH_GOT_IN_ECX}
        movl 4(%esp), %eax
        movl t@GOTOFF(@), %eax
        ret
    """, "%ecx,%eax", "%eax,%ecx"),
    "an operand that may be anywhere is used as memory": (I386, "a.c", "Pass the operand in", """
        void f(int a) { asm volatile("pushl %%ebp; @ %0; addl $8, %%esp" : : "g"(a) : "memory"); }
    """, "pushl", "pushl $0; fildl"),
    "an operand that may be anywhere is narrower than its use": (I386, "a.c", "Pass the operand in", """
        void f(@ a) { asm volatile("pushl %%ebp; pushl %0; addl $8, %%esp" : : "rm"(a) : "memory"); }
    """, "char *", "short"),
    "an input in memory is stored to": (I386, "a.c", "Pass the operand in", """
        int f(int a) { asm volatile("pushl %%ebp; @ $1, %0; popl %%ebp" : : "m"(a) : "memory"); return a; }
    """, "cmpl", "addl"),
    **{
        f"`{operand}` may fill only part of %ebx": (I386, "a.c", "Exchange", f"""
            typedef @ t;
            struct s {{ t member; char *name; }};
            void f(t n, t *p, struct s *s) {{ asm volatile("int $0x80" : : "a"(1), "b"({operand})); }}
        """, "int", "short")
        for operand in ("n", "(t)1", "*p", "p[1]", "s->member")
    },
    "a 32-bit index is changed before its use": (X64, "a.c", "Pass `t`", """
        extern int t[];
        int f(int r, int i) { asm("@ %k1; movl t+16(,%1,4), %0; @ %k1" : "+r"(r) : "r"(i)); return r; }
    """, "testl $1,", "negl"),
    "a suffix is taken from a 32-bit index": (X64, "a.c", "Pass `t`", """
        extern int t[];
        int f(int r, int i) { asm("movl t(,%1,4), %0; add@ %k1, %0" : "+r"(r) : "r"(i)); return r; }
    """, "l", "%z1"),
    "a directive takes no numeric label": (X64, "a.c", "Replace `my_l`", """
        static inline void f(void) { asm("jmp my_l; @; my_l: nop"); }
    """, ".long my_l - .", ".type my_l, %function"),
    "a label is spelt in quotes": (X64, "a.c", "Make `my_l`", r"""
        static inline void f(void) { asm("@ \"my_l\"; my_l: nop" :); }
    """, ".ascii", "jmp"),
    "Thumb-2's low registers run out": ("--target arm", "a.c", "Add", """
        int f(int a, int b, int c, int d, int e, int g, int h) {
            asm("mov @, %6; add %0, @" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(g) : "r"(h));
            return a + b + c + d + e + g;
        }
    """, "ip", "r3"),
    **{
        f"a constant may be patched {how}": (I386, "a.c", "Pass copies", f"""
            static const int k {text}
            int f(int r) {{ asm("addl k, %0" : "+a"(r) : "b"(1), "c"(2), "d"(3), "S"(4), "D"(5)); return r; }}
        """, safe, unsafe)
        for how, text, safe, unsafe in (
            ("in its section", "__attribute__((used@)) = 3;", "", ', section(".data")'),
            ("through its address", "= 3; void g(void) { use(@k); }", "", "&"),
        )
    },
    "a `.rept` has more rounds than are followed": (I386, "a.s", "",
        ROUTINE.format(".rept @\nincl %eax\n.endr\naddl g, %eax"), "4", "20000"),
    "a `.rept` has an unknown count": (I386, "a.s", "",
        ROUTINE.format(".rept @\naddl g, %eax\n.endr"), "4", "N"),
    "a slot's address goes into a vector": (X64, "a.s", "Reach `g`", """
        .globl f
        f: @ g@GOTPCREL(%rip), %xmm0
        ret
    """, "mulsd", "vpbroadcastq"),
    "a slot's high half is copied": (X64, "a.c", "Pass `g`", """
        extern int g[2];
        int f(int x) { asm("@ g@GOTPCREL+4(%%rip), %0" : "+r"(x)); return x; }
    """, "addl", "movl"),
    "a slot's low bits are tested": (X64, "a.c", "Pass `g`", """
        extern int g;
        int f(int x) { asm("@ g@GOTPCREL(%%rip), %0" : "+r"(x)); return x; }
    """, "addl", "andl"),
    "a template ends with a prefix": (X64, "a.c", "Step over", """
        void f(void) { asm volatile("pushfq; popfq; @;" : : : "memory"); }
    """, "nop", "lock"),
    "a label names a variable": (X64, "a.c", "Make `slot`", """
        static inline void f(void) { asm(".pushsection @; slot: .long 0; .popsection" :); }
    """, ".rodata", ".data"),
    "a prefix gives the instruction another meaning": (X64, "a.c", "Pass `g`", """
        extern int g;
        void f(void) { asm("@; incl g" : : : "memory"); }
    """, "lock", "data16"),
    "a segment in front makes a symbol an offset": (I386, "a.c", "Pass `g`", """
        extern int g;
        void f(void) { asm("@; incl g" : : : "memory"); }
    """, "lock", "gs"),
    "a build file names a C++ compiler": (X64, "a.c", "Tie each", """
        //- a.c
        int f(int x) { asm volatile("incl %0" : : "r"(x)); return x; }
        //- Makefile
        @ = g++
    """, "CXX", "CC"),
    "flags across Thumb-1's move": ("--target arm", "a.c", "Pass the address of `g`", """
        extern int g;
        int f(int x) { asm("cmp %0, #1; ldr %0, =g; @ 1f; nop; 1:" : "+r"(x) : : "cc"); return x; }
    """, "b", "beq"),
    "code that is meant for Thumb-1": ("--target arm", "a.c", "Pass the address of `g`", """
        extern int g;
        int f(int x) { asm("ldr %0, =g" : "=@"(x)); return x; }
    """, "r", "l"),
    "a function is kept in a build without its user": (X64, "a.c", "Keep `helper`", """
        void only_here(void);
        static void helper(void) { only_here(); }
        @
    """, 'asm("entry: jmp helper");', '#ifdef __x86_64__\nasm("entry: jmp helper");\n#endif'),
    "a table is kept in a build without its user": (X64, "a.c", "Keep `table`", """
        extern int only_here;
        static int *table[] = {@};
        #ifdef __x86_64__
        asm("entry: movq table(%rip), %rax");
        #endif
    """, "0", "&only_here"),
    "a function is kept for one that nothing calls": (X64, "a.c", "Keep `helper`", """
        void only_here(void);
        static void helper(void) { only_here(); }
        @ void f(void) { asm("jmp helper"); }
    """, "", "static inline"),
    "a macro is named as the attribute": (X64, "a.c", "Keep `count`", """
        #define @ taken
        static int count;
        asm("entry: incl count(%rip)");
    """, "spent", "used"),
    "a callee may unwind": (X64, "a.c", "Step over", """
        void f(void (*p)(void)) { asm("@" : "+a"(p) : : "memory"); }
    """, "pushq %0; popq %0", "call *%0"),
    "the template has unwind directives": (X64, "a.c", "Step over", """
        long f(long x) { asm("pushq %0; @; popq %0" : "+r"(x)); return x; }
    """, "nop", ".cfi_adjust_cfa_offset 8"),
    "another statement reads the red zone": (X64, "a.c", "Step over", """
        int f(int x) { asm("stmxcsr -4(%rsp)"); asm("movl @, %0" : "=r"(x)); return x; }
    """, "$1", "-4(%%rsp)"),
    "part of a GOT slot may be meant": (X64, "a.c", "Pass `g`", """
        extern int g;
        int f(int x) { asm("@ g@GOTPCREL(%%rip), %0" : "+r"(x)); return x; }
    """, "addl", "movl"),
    "a vector register is restored for a caller": ("--target aarch64", "a.c", "Add", """
        void f(double *p) { asm volatile("ldp d8, d9, [%0]; @" : : "r"(p) : "memory"); }
    """, "stp d8, d9, [%0, 16]", "nop"),
    "a vector clobber moves the frame": ("--target aarch64", "a.c", "Add", """
        void f(double *p) { asm volatile("ldp d8, d9, [@]; stp d8, d9, [%0]" : : "r"(p) : "memory"); }
    """, "%0, 8", "sp"),
    "a jump passes the arguments on": ("--target aarch64", "a.c", "Pass the address of `add`", """
        long add(long, long);
        void f(long a, long b) { asm volatile("adr x16, add; @" : : : "x16"); }
    """, "nop", "br x16"),
    "the module's own label may give way": (I386, "a.c", "Reach `g`", """
        //- a.c
        extern int g;
        int f(int x) {
            asm("call 1f; 1: popl %%ecx; addl $_GLOBAL_OFFSET_TABLE_+(.-1b), %%ecx;"
                "addl g@GOTOFF(%%ecx), %0" : "+r"(x) : : "ecx");
            return x;
        }
        //- b.c
        @
    """, "int g;", 'extern int g;\n//- c.s\n.data\n.globl g\ng: .long 1'),
    "a program's copy has no size": ("--target riscv64", "a.s", "", """
        .data
        .globl g
        g: .quad 1
        @
        .text
        f: ld a0, g
        ret
    """, ".size g, 8", ""),
    "an end label would stay behind": (X64, "a.s", "", """
        .type g, %object
        .data
        .globl g
        g: .quad 1
        end:
        .text
        f: leaq g(%rip), %rax
        leaq end(%rip), %rdx
        @ %rax, %rdx
        ret
    """, "xchgq", "cmpq"),
    "a hidden function is indirect": ("--target aarch64", "a.s", "", """
        //- a.s
        .hidden h
        f: movz x0, #:abs_g1:h
        movk x0, #:abs_g0_nc:h
        ret
        //- b.c
        long h(void) @
    """, "{ return 1; }", '__attribute__((ifunc("pick")));'),
    "a function is protected": ("--target arm", "a.s", "", """
        .globl h
        .@ h
        .type h, %function
        h: movw r0, #:lower16:h
        movt r0, #:upper16:h
        bx lr
    """, "hidden", "protected"),
    "a helper copies the routine": (X64, "a.s", "", """
        //- a.s
        .globl f
        .type f, %function
        f: movabs $g, %rax
        ret
        //- b.c
        int g, f(void);
        void *copy(void *code) { return map(code, @); }
        void *h(void) { return copy(f); }
    """, "PROT_READ", "PROT_EXEC"),
    "C prints the macro": (X64, "a.c", "Pass `g`", """
        extern int g;
        #define CODE "addl g, %0"
        int f(int x) { puts(@); asm(CODE : "+r"(x)); return x; }
    """, '"f"', "CODE"),
    "C prints the argument": (X64, "a.c", "Pass `g`", """
        extern int g;
        #define RUN(code) puts(@); asm(code : "+r"(x))
        int f(int x) { RUN("addl g, %0"); return x; }
    """, '"f"', "code"),
    "a prefix stands in the statement before": (X64, "a.c", "Pass `g`", """
        extern int g;
        void f(void) { asm volatile("@;"); asm volatile("incl g" : : : "memory"); }
    """, "nop", "lock"),
    "a prefix stands there as a number": (X64, "a.c", "Pass `g`", """
        extern int g;
        void f(void) { asm volatile(".byte @"); asm volatile("incl g" : : : "memory"); }
    """, "144", "240"),
    "macros hold the prefix and its instruction": (X64, "a.c", "Pass `g`", """
        #define FIRST() do { asm volatile("@"); } while (0)
        #define BUMP() do { asm volatile("incl g" : : : "memory"); } while (0)
        extern int g;
        void f(void) { FIRST(); BUMP(); }
    """, "nop", "lock"),
    "a newer prefix stands there": (X64, "a.c", "Pass `g`", """
        extern int g;
        void f(void) { asm volatile("@"); asm volatile("movl $0, g" : : : "memory"); }
    """, "nop", "xrelease"),
    "macros make the unwinding tables": (I386, "a.S", "Keep the GOT's address", """
        #define BEGIN @
        .data
        g: .long 1
        .text
        .globl f
        .type f, %function
        f: BEGIN
        incl g
        pushl $0
        call other
        addl $4, %esp
        addl g, %eax
        ret
    """, "", ".cfi_startproc"),
    "a convention under an #if": (X64, "a.s", "Reach `g` through the GOT$", """
        //- a.s
        .globl f
        .type f, %function
        f: movl $5, %r11d
        addl %r11d, g(,%rdi,4)
        ret
        //- b.c
        int g[8];
        #ifdef __clang__
        __attribute__((@))
        #endif
        void f(long);
    """, "cold", "preserve_most"),
    "a global that may stay in memory takes a register": (I386, "a.c", "Pass `g` and `h` as operands$", """
        int g, h, bias;
        int f(int x) {
            int r;
            asm("movl %1, %0; addl %2, %0; addl %3, %0; addl %4, %0; imull g, %0; addl h, %0"
                : "=&r"(r) : "r"(x + 1), "r"(x + 2), "r"(x * 3), "rm"(@));
            return r;
        }
    """, "x", "bias"),
    "a type's default may give way to a pair": (I386, "a.c", "Pass `g` as an operand$", """
        @
        #define COUNT int
        #endif
        int g;
        int f(int x, COUNT n, int a, int b, int c) {
            asm("addl g, %0; pushl %k1; popl %0" : "+&r"(x) : "r"(n), "r"(a), "r"(b), "r"(c));
            return x;
        }
    """, "#if 1", "#ifndef COUNT"),
    "an output is used as a byte": (I386, "a.c", "Keep the output", """
        int f(int x) { asm("pushl %%ebx; movl %1, %%ebx; @; popl %%ebx" : "=r"(x) : "c"(x)); return x; }
    """, "movl %%ebx, %0", "movb %%bl, %b0"),
    "a constant behind a typedef": (X64, "a.cc", "Pass `g`", f"""
        typedef @ int T;
        T g = 9;
        int f(int x) {{ {ADD} return x; }}
    """, "", "const"),
    "a static with C linkage": (X64, "a.cc", "Pass `g`", f"""
        extern "C" {{ @ int g = 9; }}
        int f(int x) {{ {ADD} return x; }}
    """, "", "static"),
    "a variable template": (X64, "a.cc", "Pass `g`", f"""
        @ int g = 9;
        int f(int x) {{ {ADD} return x; }}
    """, "", "template<class T>"),
    "a type with an ABI tag": (X64, "a.cc", "Pass `g`", f"""
        struct @ S {{ int a; }};
        S g = {{9}};
        int f(int x) {{ {ADD} return x; }}
    """, "", '__attribute__((abi_tag("v2")))'),
    "an ABI tag as system headers spell it": (X64, "a.cc", "Pass `g`", f"""
        struct @ S {{ int a; }};
        S g = {{9}};
        int f(int x) {{ {ADD} return x; }}
    """, "", '__attribute__((__abi_tag__("v2")))'),
    "a namespace in another branch": (X64, "a.cc", "Pass `g`", f"""
        #ifdef NESTED
        namespace outer {{ @
        #endif
        extern "C" {{ int g = 4; }}
        int f(int x) {{ {ADD} return x; }}
    """, "}", ""),
    "an OpenMP clause in a macro": (X64, "a.c", "Pass `g`", f"""
        extern int g;
        #define PARALLEL _Pragma("@")
        int f(int x) {{ PARALLEL {{ {ADD} }} return x; }}
    """, "GCC diagnostic push", "omp parallel firstprivate(g)"),
    "an index that a macro passes": (X64, "a.c", "Pass `t`", """
        extern int t[4];
        #define R(x) "r"(x)
        int f(int i) { int r; asm("movl t(,%1,4), %0" : "=r"(r) : @(i)); return r; }
    """, '"r"', "R"),
    "an index in a register variable": (X64, "a.c", "Pass `t`", """
        extern int t[4];
        int f(int n) { register int i @ = n; int r; asm("movl t(,%1,4), %0" : "=r"(r) : "r"(i)); return r; }
    """, "", 'asm("r10")'),
    "an index that is no integer": (X64, "a.c", "Pass `t`", """
        extern int t[4];
        struct s { @ i; };
        int f(struct s *p) { int r; asm("movl t(,%1,4), %0" : "=r"(r) : "r"(p->i)); return r; }
    """, "int", "float"),
    "two indexes that may wrap": (X64, "a.c", "Pass `t`", """
        extern char t[4];
        int f(@ a, int r) { asm("addl t(,%1,4), %0; addl t(,%1,2), %0" : "+&r"(r) : "r"(a)); return r; }
    """, "int", "unsigned"),
    "a switch of threads": (X64, "a.c", "Pass `g`", """
        extern __thread int g;
        int f(void *p) { int r; asm("@ %1; movl %%fs:g@tpoff, %0" : "=r"(r) : "r"(p)); return r; }
    """, "cmpq $0,", "wrfsbase"),
    "operands of 128 bits": (X64, "a.c", "Pass `t`", """
        extern int t[4];
        int f(@ a, @ b, @ c, @ d, @ e, @ h, long i) {
            asm("addl t(,%6,4), %k0" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(h) : "r"(i) : "r15");
            return a + b + c + d + e + h;
        }
    """, "long", "__int128"),
    "bytes that may change a register": (X64, "a.c", "Pass `g`", """
        extern int g;
        int f(int x) { asm(".byte @; addl g, %0" : "+r"(x)); return x; }
    """, "0xf3, 0x90", "0x31, 0xd2"),
    "a block's `extern` in a namespace": (X64, "a.cc", "Pass `g`", f"""
        @ {{ int f(int x) {{ extern int g; {ADD} return x; }} }}
    """, 'extern "C"', "namespace n"),
    "a block's `extern` after a label": (X64, "a.c", "Pass `g`", f"""
        extern int @ asm("other");
        int f(int x) {{ extern int g; {ADD} return x; }}
    """, "h", "g"),
    "a header within a namespace": (X64, "a.cc", "Pass `g`", f"""
        //- a.cc
        int g;
        namespace n {{ int @;
        #include "x.h"
        }}
        //- x.h
        static inline int f(int x) {{ {ADD} return x; }}
    """, "h", "g"),
    "a header's `extern` within a namespace": (X64, "a.cc", "Pass `g`", f"""
        //- a.cc
        int g;
        @ {{
        #include "x.h"
        }}
        //- x.h
        extern int g;
        static inline int f(int x) {{ {ADD} return x; }}
    """, 'extern "C++"', "namespace n"),
    "AArch64's GOT has no slot for a local label": ("--target aarch64", "a.c", "Pass the address", """
        extern int g;
        asm(".pushsection .data; .word 4; @ g; g: .word 5; .size g, 4; .popsection");
        long f(long x) { asm("ldr %0, =g" : "=r"(x)); return x; }
    """, ".globl", ".local"),
    "a declaration after an initialiser": (I386, "a.S", "Reach `t`", """
        //- a.S
        .globl f
        f: pushl $t
        popl %eax
        ret
        //- b.c
        int g = 7, @[8] = {1, 2};
    """, "t", "u"),
    "a later declarator has a variable length": (X64, "a.c", "Tie", """
        int f(long n) { char a[4], m[2][@]; __auto_type p = m;
        asm volatile("incq %0" : : "D"(p) : "memory"); return **p; }
    """, "4", "n"),
    "an input that counts its expansions": (X64, "a.c", "Tie", """
        #define NEXT @
        inline void f(void) { asm volatile("incq %0" : : "c"(NEXT + 2L)); }
    """, "1", "__COUNTER__"),
    "a pragma operator": (X64, "a.c", "Pass `g`", f"""
        extern int g, h;
        _Pragma("GCC poison @")
        int f(int x) {{ {ADD} return x; }}
    """, "h", "g"),
    "a macro that quotes the statement": (X64, "a.c", "Pass `g`", f"""
        extern int g;
        #define RUN(s) s; x += sizeof(@)
        int f(int x) {{ RUN({ADD}); return x; }}
    """, "x", "#s"),
    "an address in an operand of any width": (X64, "a.c", "Pass `g`", """
        extern int g;
        long f(void) { @ r; asm("mov $g, %0" : "=r"(r)); return r; }
    """, "long", "unsigned"),
    "an index that is tied": (X64, "a.c", "Pass `t`", """
        extern int t[4];
        int f(int i) { int r; asm("movl t(,%1,4), %0" : "=r"(r) : "@"(i)); return r; }
    """, "r", "0"),
    "a variable's register that a branch picks": (X64, "a.c", "Pass `g`", """
        extern int g;
        #ifdef OTHER
        #define HOME "r11"
        #else
        #define HOME "rbx"
        #endif
        int f(int x) { register int e asm(@) = 5; asm("addl g, %0" : "+r"(x) : "r"(e)); return x; }
    """, '"rbx"', "HOME"),
    "a thread-local with a constructor": (X64, "a.cc", "Pass `g`", """
        struct S { int v; S(); };
        thread_local @ g;
        int f() { int r; asm("movl %%fs:g@tpoff, %0" : "=r"(r)); return r; }
    """, "int", "S"),
    "a header decides the branch": (I386, "a.c", "Pass `g`", f"""
        #define TRACING 0
        extern int g;
        #if TRACING
        #define DECLARE(name) int name = 0
        #else
        #define DECLARE(name)
        #endif
        int f(int x) {{ DECLARE(@); {ADD} return x; }}
    """, "other", "g"),
    "a macro picks the symbol": (I386, "a.c", "Pass `g`", """
        #define QUOTE(x) #x
        #define TEXT(x) QUOTE(x)
        #define WIDE 0
        extern int g, h;
        #if WIDE
        #define NAME @
        #else
        #define NAME g
        #endif
        int f(int x) { asm("addl " TEXT(NAME) ", %0" : "+r"(x)); return x; }
    """, "g", "h"),
    "an empty macro may be an offset": (I386, "a.c", "Pass `g`", """
        #define WIDE 0
        extern int g;
        #if WIDE
        #define TAIL @
        #else
        #define TAIL ""
        #endif
        int f(int x) { asm("addl g" TAIL ", %0" : "+r"(x)); return x; }
    """, '""', '"+4"'),
    "an includer that was not named": (f"{I386} a.c", "a.c", "Pass `g`", """
        //- a.c
        #include "h.h"
        int f(int x) { ADD(x); return x; }
        //- sub/b.c
        #include "../h.h"
        int k(int x, int @) { ADD(x); return x; }
        //- h.h
        extern int g;
        #define ADD(x) asm("addl g, %0" : "+r"(x))
    """, "y", "g"),
    "the other width": (X64, "a.s", "Address `g`", ".data\ng: .long 1\n.text\nf: movl g, %eax\n@\nret\n",
                        "movq %rdi, %rcx", "movl %edi, %ecx"),
    "a caller in assembly": (I386, "a.s", "Find `g` from the PC$",
                             "//- a.s" + ROUTINE.format("addl g, %eax") + "//- b.s\n@\n",
                             "nop", "call f@PLT"),
    "a regparm callee": (I386, "a.s", "Reach `h`",
                         "//- a.s" + ROUTINE.format("movl %eax, %ecx\nmovl %eax, %edx\ncall k@PLT\ncall h")
                         + "//- b.c\n@ int h(int, int, int);\n", "", "__attribute__((regparm(3)))"),
    "a register of another branch": (I386, "a.S", "Find `g` from the PC$", ROUTINE.format("addl g, %eax\n@"),
                                     "", "#ifdef ROUND\naddl %ecx, %eax\n#endif"),
    "bytes that are an instruction": (I386, "a.s", "Find `g` from the PC$", ROUTINE.format("addl g, %eax\n@"),
                                      "nop", ".byte 0x01, 0xc8"),
    "a table in the stack pointer": (I386, "a.s", "Find", ROUTINE.format("movl %eax, @\naddl g, %eax"),
                                     "%edx", "%esp"),
    "a jump into the middle": (I386, "a.s", "Find",
                               ROUTINE.format("jmp 1f@\n1: addl g, %eax\nnop"), "", "+6"),
    "C counts from the entry": (I386, "a.s", "Find", "//- a.s" + ROUTINE.format("addl g, %eax")
                                + "//- b.c\nint f();\nvoid *k(void) { return (void *)f @; }\n", "", "+ 10"),
    "copied code": (I386, "a.s", "Find",
                    ROUTINE.format("addl g, %eax") + ".globl @\n@: ret\n", "other", "f_end"),
    "copied code with padding": (I386, "a.s", "Find",
        ROUTINE.format("addl g, %eax") + "nop\n.Llast:\n.globl @\n@: ret\n", "other", "f_end"),
    "a short branch": (I386, "a.s", "Find",
                       ROUTINE.format("1: addl g, %eax\n@\nloop 1b"), "nop", "nop;" * 110),
    "a wide member": (I386, "a.h", "Pass `g`", """
        typedef @ count;
        struct s { count n; };
        extern int g;
        static inline void f(struct s *p, int a, int b, int c) {
            asm("addl g, %0" : "+r"(a), "+r"(b) : "r"(c), "r"(p->n), "r"(p));
        }
    """, "int", "long long"),
    "a member of a base class": (X64, "a.cpp", "Pass `g`", """
        //- a.cpp
        #include "h.h"
        #include "base.h"
        struct S : Base { int f(int x) { ADD(x); return x; } };
        //- base.h
        struct Base { enum { @ }; };
        //- h.h
        extern int g;
        #define ADD(x) asm("addl g, %0" : "+r"(x))
    """, "other", "g"),
    "a register variable": (X64, "a.c", "Pass `g`", """
        extern __thread int g;
        int f(int x) { register int y @ = x; asm("addl %%fs:g@tpoff, %0" : "+r"(x) : "r"(y)); return x; }
    """, "", 'asm("ecx")'),
    "a changed pointer": (X64, "a.c", "Pass `g`", """
        extern int g[];
        void f(@ p) { asm volatile("inc %0; incl g; dec %0" : : "r"(p) : "memory"); }
    """, "int", "int *"),
    "ARM's registers": ("--target arm", "a.c", "Pass the address", f"""
        extern int g;
        void f(int x) {{ asm("movw r1, #:lower16:g; movt r1, #:upper16:g" : "+r"(x) : : {CLOBBERS} @); }}
    """, "", ', "r10", "r12"'),
    "RISC-V's temporaries": ("--target riscv64", "a.s", "Write `call`", "mv @, ra\njal g\n", "s1", "t0"),
    "a context switch": (X64, "a.c", 'Add "r12"', """
        void f(long *p) { asm volatile("movq (%0), %%r12@" : : "r"(p) : "memory"); }
    """, "; movq %%r12, 8(%0)", ""),
    "a global register variable": (X64, "a.c", 'Add "r11"', """
        register long *top asm("@");
        void f(long *p) { asm volatile("movq (%0), %%r11; movq %%r11, 8(%0)" : : "r"(p) : "memory"); }
    """, "r15", "r11"),
    "a value that is left on the stack": (X64, "a.c", "Step over", """
        long f(long x) { asm volatile("pushfq@" : "=r"(x)); asm volatile("nop"); return x; }
    """, "; popq %0", ""),
    "a stack that another statement moved": (I386, "a.c", "Pass `g`", f"""
        extern int g;
        int f(int x) {{ asm volatile("pushl $0@"); {ADD} return x; }}
    """, "; addl $4, %esp", ""),
    "a table in several parts": (X64, "a.c", "Put the addresses", r"""
        asm(".section .rodata.ops,\"a\"; table: .quad f; .text");
        asm(".section .rodata.ops,\"a\"; @ .quad f; .text");
    """, "other:", ""),
    "a word in front of a function": (X64, "a.s", "Put the addresses",
                                      ".hidden f\nk: leaq @(%rip), %rax\nret\ninfo: .quad k\nf: ret\n",
                                      "info", "f"),
    "a system call's result": ("--target aarch64", "a.c", "Pass the address", """
        extern int g;
        void f(void) { asm volatile("svc #0; ldr x9, =g; str wzr, [x9]" : : : "x9", "memory"@); }
    """, ', "x0"', ""),
    "a register between ARM statements": ("--target aarch64", "a.c", "Pass the address", """
        extern int g;
        int f(int r) { asm volatile("ldr x9, =g" : : : "x9"); asm("mov %w0, @" : "=r"(r)); return r; }
    """, "wzr", "w0"),
    "a call through an operand": (I386, "a.s", "Find `g` from the PC$",
                                  "//- a.s" + ROUTINE.format("addl g, %eax") + """//- b.c
        void f(void), *k(void) { asm("@" : : "r"(f)); }
    """, "push %0; pop %0", "call *%0"),
    "a label that another statement pastes": (X64, "a.c", "Make `skip_a`", """
        #define GO(n) asm volatile("jmp skip_" #n)
        static inline void f(void) { GO(@); asm volatile("skip_a:" : :); }
    """, "b", "a"),
    "a pragma": (X64, "a.c", "Pass `g`", f"""
        #pragma redefine_extname @ renamed
        extern int g;
        int f(int x) {{ {ADD} return x; }}
    """, "other", "g"),
    "a thread-local's initialiser": (X64, "a.cpp", "Pass `g`", """
        int make();
        thread_local int g = @;
        int f(int x) { asm("addl %%fs:g@tpoff, %0" : "+r"(x)); return x; }
    """, "1", "make()"),
    "clang's base pointer": (I386, "a.c", "Pass `g`", """
        extern int g;
        void f(int n) {
            int all[@]; int some[8] __attribute__((aligned(32)));
            asm("addl g, %0" : "+r"(n) : "r"(all), "r"(some), "r"(1), "r"(2));
        }
    """, "4", "n"),
    "the base pointer of an includer's function": (I386, "a.c", "Pass `g`", """
        //- a.c
        #include "a.h"
        void h(int n) { int k = 2 * n, all[@]; int some[8] __attribute__((aligned(32))); f(k); }
        //- a.h
        extern int g;
        static inline void f(int n) { asm("addl g, %0" : "+r"(n) : "r"(4), "r"(3), "r"(1), "r"(2)); }
    """, "4", "n"),
    "a base pointer for a macro's alloca": (I386, "a.c", "Pass `g`", """
        //- a.c
        #include "a.h"
        extern int g;
        void f(int n) {
            int some[8] __attribute__((aligned(32))); TAKE(all, n);
            asm("addl g, %0" : "+r"(n) : "r"(4), "r"(3), "r"(1), "r"(2));
        }
        //- a.h
        #define TAKE(name, size) char *name = @(size)
    """, "malloc", "__builtin_alloca"),
    "an address space under `#if`": (X64, "a.c", "Pass `g`", f"""
        #ifndef __clang__
        @
        #endif
        int g = 4;
        int f(int x) {{ {ADD} return x; }}
    """, "volatile", "__seg_fs"),
    "a label whose name the assembler builds": (X64, "a.c", "Make", r"""
        int f(int n) { asm(".irp k, 1; jmp @; .endr; s1: incl %0" : "+r"(n)); return n; }
    """, "s1", r"s\\k"),
    "a symbol that an `.if` may leave out": (X64, "a.c", "Pass `g`", """
        @ int g;
        int f(int x) { asm(".if %c1; addl g, %0; .endif" : "+r"(x) : "i"(sizeof(x) / 8)); return x; }
    """, "", "extern"),
    "a jump over the statement": (X64, "a.c", "Pass `g`", f"""
        extern int g;
        int f(int x) {{ asm volatile("jmp 1f; @" :); {ADD} asm volatile("1:" :); return x; }}
    """, "1:", ""),
    "a loop round the statement": (X64, "a.c", "Pass `g`", f"""
        extern int g;
        int f(int x) {{ asm volatile("again:" :); {ADD} asm volatile("jmp @; out:" :); return x; }}
    """, "out", "again"),
    "a block round the statement": (X64, "a.c", "Pass `g`", f"""
        extern int g;
        int f(int x) {{ asm volatile(".rept 3; @" :); {ADD} asm volatile(".rept 1; .endr" :); return x; }}
    """, ".endr", ""),
    "a pointer whose sum is folded into the address": (I386, "a.c", "Pass `g`", """
        extern int g;
        int f(int a, int b, int c, int *p, int *q, int n) {
            @
            asm("addl g, %0" : "+r"(a), "+r"(b), "+r"(c) : "m"(*p), "m"(*q));
            return a + b + c;
        }
    """, "", "p += n;"),
    "half of an address that is subtracted": (X64, "a.c", "Pass `g`", """
        extern int g;
        int f(int x) { asm("@ g@GOTPCREL(%%rip), %0" : "+r"(x)); return x; }
    """, "imull", "subl"),
    "half of an address that C takes too": (X64, "a.c", "Pass `g`", """
        extern int g;
        int f(int x) { asm("addl g@GOTPCREL(%%rip), %0" : "+r"(x)); return x - (long)@g; }
    """, "", "&"),
    "a changed return address": (I386, "a.s", "Find",
                                 ROUTINE.format("call k\naddl g, %eax") + "k: addl $6, @\nret\n",
                                 "%eax", "(%esp)"),
    "a number from a linker script": (X64, "a.c", "Pass `words`", """
        //- a.c
        extern int words;
        long f(void) { long n; asm("movq $words, %0" : "=r"(n)); return n; }
        //- link.ld
        @ = 42;
    """, "other", "words"),
    "a hidden symbol with no definition": (X64, "a.c", "Pass `g`", f"""
        //- a.c
        extern int g __attribute__((visibility("hidden")));
        int f(int x) {{ {ADD} return x; }}
        //- b.c
        int @ = 1;
    """, "g", "other"),
}
# fmt: on


@pytest.mark.parametrize("is_safe", [True, False])
@pytest.mark.parametrize("case", PAIRS)
def test_pair(findings, case, is_safe):
    options, name, title, snippet, safe, unsafe = PAIRS[case]
    source = re.sub("@(?!PLT|tpoff|GOT)", lambda _: safe if is_safe else unsafe, snippet)
    found = findings(source, f"{options} --select all", name)
    titles = [fix["title"] + "$" for finding in found for fix in finding["fixes"] if fix["safe"]]
    assert found
    assert any(each.startswith(title) and "#if" not in each for each in titles) is is_safe, found


def test_a_doubt_names_the_other_build(findings):
    _, name, _, snippet, _, unsafe = PAIRS["the other width"]
    (finding,) = findings(snippet.replace("@", unsafe), X64, name)
    assert finding["fixes"][0]["doubt"] == "where this is built for i386, the edit would be wrong"
