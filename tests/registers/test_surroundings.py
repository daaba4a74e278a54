"""By default a fault is reported where it can do harm. `--select all` adds those that are only formal."""

import pytest

STORE = 'asm volatile("movl $0, (%0)" :: "r"(p));'
TO_MEMBER = STORE.replace("(p)", "(&s->n)")
STREAM = 'asm volatile("movl $0, (%0); addq $4, %0" : "+r"(p));'
LOAD = 'int r; asm("movl (%1), %0" : "=r"(r) : "r"(p)); return r;'
PUSH = 'asm volatile("pushfq; popfq");'
LABEL = 'asm volatile("again: pause");'
LONG_LABEL = LABEL.replace("pause", "pause;" * 25)
ZERO = 'asm volatile("pxor %%xmm0, %%xmm0" :);'
TWICE = 'asm("addl %1, %0; addl %1, %0" : "+r"(a) : "r"(b)); return a;'
SHIFT = 'asm volatile("shll $1, %0" :: "r"(a));'
SCAN = 'asm("bsrl %1, %0" : "=r"(r) : "rm"(a)); return r;'
PUSH_RBX, POP_RBX = 'asm volatile("pushq %rbx");', 'asm volatile("popq %rbx");'
SET_RBX = 'asm volatile("movl $1, %ebx");'
CPUID = 'asm("cpuid" : "+a"(a) :: "ebx", "ecx", "edx"); return a;'

# For each rule, pairs of sources: the first can go wrong, and the second is only formally wrong.
PAIRS = {
    "shifted-stack-operand": [
        tuple(
            f'int f(int n) {{ use({room}(n)); asm("pushq %%rax; incl %0; popq %%rax" : "+m"(n)); return n; }}'
            for room in ("malloc", "alloca")
        ),
    ],
    "undeclared-memory": [
        tuple(
            f'{kind} n; int f(void) {{ n = 1; clock(); asm("movl $0, n(%%rip)" :); clock(); return n; }}'
            for kind in ("static int", "int")
        ),
        tuple(
            f"#define NAME(x) lib_##x\nstatic inline void {name}(int *p) {{ {STORE} }}"
            for name in ("NAME(f)", "lib_f")
        ),
        *(
            tuple(f"{head}; int f(int *p) {{ *p = 1; g(0); {STORE} g(0); return *p; }}" for head in pair)
            for pair in [
                ("int g(int) __attribute__((const))", "int g(const char *)"),
                ("__attribute__((nothrow, __pure__)) int g(int)", "__attribute__((nothrow)) int g(int)"),
                ("LIB_PURE int g(int)", "const char *g(int impure)"),
            ]
        ),
        tuple(
            f"void f(int *p, int n) {{ {made} {STORE.replace('(p)', '(&p[n])')} {used} }}"
            for made, used in [("int v[2] = {1}; p = v;", "g(p[0]);"), ("", "g(n);")]
        ),
        tuple(
            f"static int f(int *p) {{ {LOAD}\n}}\nint g(int *q, int n) {{ {each}; return f(&q[n]);\n}}"
            for each in ("q[0] = n", "n++")
        ),
        tuple(f"int f(int **q) {{ int *p = {each}; *q = 0; {LOAD} }}" for each in ("(int *)q", "*q")),
        *(
            tuple(f"int p[4]; int *g(int *); int *f(int n) {{ {STORE} return {each}; }}" for each in pair)
            for pair in [("g(p + *p)", "g(p)"), ("p + *p", "p + n"), ("(int *)(n & p[1])", "&p[n]")]
        ),
        tuple(
            f"int p[4]; static int f(void) {{ {LOAD}\n}}\nint g(int n) {{ {each}; return f() + n;\n}}"
            for each in ("p[0] = n", "n = p[0]")
        ),
        *(
            tuple(f"{head} int f(int *p) {{ {body} }}" for head in ("void g(void) {}", "void g(void);"))
            for body in (
                f"{STORE} g(); return *p;",
                f"*p = 1; g(); {STORE} g(); return *p;",
                f"int v[1]; p = v; g(); {STORE} g(); return v[0];",
            )
        ),
        *(
            tuple(f"void g(void); int f(int *p, int n) {{ {STORE} {each} return *p; }}" for each in pair)
            for pair in [
                ("if (n) g();", "if (n) g(); else puts(0);"),
                ("n && g();", "g() && n;"),
                ("while (n--) g();", "do g(); while (n--);"),
                ("if (n) goto out; g(); out:", "if (n) goto out; n++; out: g();"),
                ("switch (n) { case 1: g(); }", "switch (n) { case 1: n++; default: g(); }"),
                ("malloc(1);", "n = ({ g(); 1; });"),
                ("EACH(n) { g(); }", "EACH(n) { n++; } g();"),
            ]
        ),
        tuple(
            f"void g(int *); void f(void) {{ int p[1]; {STORE} {use}; }}" for use in ("g(0 + p[0])", "g(p)")
        ),
        tuple(
            f"void g(void); int f(int *p) {{ *p = 1; g(); {LOAD.replace('asm', 'asm ' + kind)} }}"
            for kind in ("", "volatile")
        ),
        *(
            tuple(
                f"int *q; static void f(int *p) {{ {store}\n}}\n"
                f"int g(void) {{ f({given}); {call} return *q;\n}}"
                for call in ("", 'puts("");')
            )
            for store, given in [(STORE, "q"), (STORE.replace("(p)", "(q)"), "0")]
        ),
        tuple(
            f"static inline void f(int *p) {{ {STORE} }}\n{use}" for use in ("#define CLEAR(x) f(&x)\n", "")
        ),
        *(
            (
                f"int f(int *p, int n) {{ {harmful} return 0; }}",
                f"int f(int *p, int n) {{ {formal} return 0; }}",
            )
            for formal in [f"if (n) {{ {STORE} }} else if (g()) {{ return *p; }}"]
            for harmful in (f"while (g()) {{ {formal} }}", formal.replace("else", ""))
        ),
        *(
            tuple(f"int f(void) {{ {kind} n; asm({store}); return n; }}" for kind in ("int", "volatile int"))
            for store in ('"fstcw (%0)" :: "r"(&n)', '"fstcw %0" :: "m"(n)')
        ),
        tuple(
            f"struct s {{ {kind} n; }}; int f(struct s *s) {{ {TO_MEMBER} return s->n; }}"
            for kind in ("int", "volatile int")
        ),
        tuple(f"int f(int *d) {{ int *p = d; {STREAM} *p = 1; return *{name}; }}" for name in "dp"),
        (
            f"void f(int *p, int n) {{ while (n--) {{ *p = 2; {STREAM} }} *p = 1; }}",
            f"void f(int *p, int n) {{ *p = 2; while (n--) {{ {STREAM} }} *p = 1; }}",
        ),
        tuple(f"void f(int *p, int n) {{ {STORE} while (n--) p[n] {each} 1; }}" for each in ("+=", "=")),
        (f"int f(int *p) {{ *(p + 1) = 1; {LOAD} }}", f"int f(int *p, int *q) {{ *q = *(p + 1); {LOAD} }}"),
        (f"int f(int *p) {{ *p++ = 1; {LOAD} }}", f"int f(int *p, int *q) {{ *q = *p++; {LOAD} }}"),
        tuple(
            f'{kind} n; int f(void) {{ asm volatile("movl $0, n(%%rip)" :); return n; }}'
            for kind in ("static int", "static volatile int")
        ),
        tuple(
            f"static void f(int *p) {{ {STORE}\n}}\nint g(int *q) {{ f(q); return {one};\n}}\n"
            f"int h(int *q) {{ return {other};\n}}"
            for one, other in (("*q", "0"), ("0", "*q"))
        ),
        tuple(
            f"static int f(int *p) {{ {LOAD}\n}}\nint g(int **q) {{ {first} return f(q[0]);\n}}"
            for first in ("q[0][1] = 1;", "")
        ),
        tuple(f"typedef {each} t; int f(t *p) {{ {STORE} return *p; }}" for each in ("int", "volatile int")),
        (f"int f(int *p) {{ {STORE} return p[0]; }}", f"void f(int *p) {{ {STORE} }}"),
        (f"int f(int *p) {{ *p = 1; {LOAD} }}", f"int f(int *p, int *q) {{ *q = *p; {LOAD} }}"),
        (f"int f(int *p) {{ {STORE} return *p; }}", f"int f(volatile int *p) {{ {STORE} return *p; }}"),
        (
            f"int f(void) {{ int v[1], *p = v; {STORE} return v[0]; }}",
            f"void f(int *v) {{ int *p = v; {STORE} }}",
        ),
        (
            f"static int f(int *p) {{ {LOAD} }} int g(int n) {{ return f(&n); }}",
            f"static int f(int *p) {{ {LOAD} }} int g(int *q) {{ return f(q); }}",
        ),
        (
            f"static int f(int *p) {{ {LOAD} }} int g(int *q) {{ *q = 1; return f(q); }}",
            f"static int f(int *p) {{ {LOAD} }} int (*table[])(int *) = {{f}};",
        ),
        (f"int f(int *p) {{ *p = 1; {LOAD} }}", 'int f(int r) { asm("movl 4096, %0" : "=r"(r)); return r; }'),
        (
            f"int f(int *p) {{ {STORE} return *p; }}",
            'int f(int *p) { asm("movl $0, %%fs:(%0)" :: "r"(p)); return *p; }',
        ),
        (
            'long f(long *p, long n) { asm("btsq %1, %0" : "+m"(*p) : "r"(n)); return p[1]; }',
            'long f(long v, long n) { asm("btsq %1, %0" : "+m"(v) : "r"(n)); return v; }',
        ),
        (
            f"int f(int *p) {{ *p = 1; {LOAD} }}",
            'void f(int *p) { *p = 1; asm volatile("movl (%0), %%eax" :: "r"(p) : "eax"); }',
        ),
    ],
    "red-zone": [
        tuple(
            f"long f(void) {{ {each} = 1; {PUSH} return r; }}"
            for each in ("long r", 'register long r asm("rax")')
        ),
        (f"int f(int a) {{ {PUSH} return a; }}", f"int g(void); int f(int a) {{ {PUSH} return g() + a; }}"),
        (f"int f(int a) {{ {PUSH} return a; }}", f"void f(int a) {{ {PUSH} }}"),
        (
            f"int f(void) {{ int r = 1; {PUSH} return r; }}",
            f"int f(void) {{ int r; {PUSH} r = 1; return r; }}",
        ),
        (
            f"int g(int); int f(int a) {{ volatile int v = a; {PUSH} return g(v); }}",
            f"void f(void) {{ volatile int v = 1; {PUSH} __builtin_unreachable(); }}",
        ),
    ],
    "duplicate-label": [
        (f"void f(void) {{ {LABEL} }} void g(void) {{ f(); }}", f"void f(void) {{ {LABEL} }}"),
        (
            f"static void f(void) {{ {LABEL} }} void g(void) {{ f(); f(); }}",
            f"static void f(void) {{ {LABEL} }} void g(void) {{ f(); }}",
        ),
        (
            f"void f(void) {{ for (int n = 0; n < 2; n++) {LABEL} }}",
            f"__attribute__((noinline)) void f(void) {{ {LABEL} }} void g(void) {{ f(); f(); }}",
        ),
        (
            f"void f(int m) {{ for (int n = 0; n < 2; n++) {LONG_LABEL} }}",
            f"void f(int m) {{ for (int n = 0; n < m; n++) {LONG_LABEL} }}",
        ),
        (
            f"#define L {LABEL}\nvoid f(void) {{ L }} void g(void) {{ L }}",
            f"#define L {LABEL}\nvoid f(void) {{ L }}",
        ),
    ],
    "undeclared-vector-clobber": [
        tuple(
            f"void f(float *p, float x, int n) {{ *p = x; int k = {each} * 2; {ZERO} if (n) g(k); }}"
            for each in "xn"
        ),
        *(
            tuple(
                f"float all; void f(float *p, float x, int n) {{ *p = x; {ZERO} {each}; }}" for each in pair
            )
            for pair in [
                ("p[n] = x", "p += n"),
                ("g(n * (double)n)", "g(n * sizeof(double))"),
                ("g(n * 0.5)", "g(n * 5)"),
                ("all++", "g(p)"),
                ("float *q = p; q[1]++", "g((float *)p)"),
                ('asm("" :: "m"(x))', 'asm("" :: "r"(p))'),
            ]
        ),
        *(
            tuple(f"void f(float *p, float x) {{ {body} {rest} }}" for rest in ("*p = x;", ""))
            for body in (f"if (p) {{ {ZERO} }} else *p = x;", f"switch (*p > x) {{ case 1: {ZERO} break; }}")
        ),
        *(
            tuple(f"void g(void); float f(float x) {{ {each} return x; }}" for each in (harmful, formal))
            for formal in [f"g(); {ZERO} g();"]
            for harmful in (f"{ZERO} g();", f"g(); {ZERO}", f"g(); x++; {ZERO} g();")
        ),
        tuple(
            f'void f(void) {{ __m64 m[2]; asm("movq %0, %%mm1" :: "m"(m)); {use} }}'
            for use in ("v = m[1];", "")
        ),
        tuple(f'void f(int n) {{ asm("psrld %0, %%mm5" :: "{letter}"(n)); }}' for letter in "yX"),
        (
            'double f(double x) { asm volatile("addsd %0, %%xmm1" :: "m"(x)); return x; }',
            'double g(void); double f(double x) { asm volatile("movq %0, %%xmm1" :: "m"(x)); return g(); }',
        ),
        (f"double f(double x) {{ {ZERO} return x; }}", f"int f(int x) {{ {ZERO} return x; }}"),
        (
            f"void f(float *p, float x) {{ {ZERO} *p = x; }}",
            f"void f(float *p, float x) {{ *p = x; {ZERO} }}",
        ),
        (
            f"void f(float *p, int n) {{ while (n--) {{ {ZERO} p[n] = 1; }} }}",
            f"void f(float *p, int n) {{ while (n--) {{ {ZERO} p++; }} }}",
        ),
        (
            f"static void f(void) {{ {ZERO} }} float g(float x) {{ f(); return x; }}",
            f"static void f(void) {{ {ZERO} }} int g(int x) {{ f(); return x; }}",
        ),
        (
            'int f(void) { __mmask16 m = 1; asm("kxorw %%k1, %%k1, %%k1" :); return m; }',
            'double f(double x) { asm("kxorw %%k1, %%k1, %%k1" :); return x; }',
        ),
    ],
    "operand-overwritten": [
        (f"int f(int b) {{ int a = b; {TWICE} }}", f"int f(int a, int b) {{ {TWICE} }}"),
        (f"int f(void) {{ int a = 0, b = 0; {TWICE} }}", f"int f(void) {{ int a = 0, b = 1; {TWICE} }}"),
        (
            f"static int f(int a, int b) {{ {TWICE} }} int g(int n) {{ return f(n, n); }}",
            f"static int f(int a, int b) {{ {TWICE} }} int g(int n) {{ return f(n, n + 1); }}",
        ),
    ],
    "undeclared-clobber": [
        tuple(f'void f(void) {{ {SET_RBX} asm("{last}"); }}' for last in ("nop", "ret")),
        tuple(f"void {name}(void) {{ {SET_RBX} g(); }}" for name in ("start", "_start")),
        tuple(
            f'void f(long n) {{ asm volatile("addq %0, %%{first}; addq %0, %%rbp" :: "r"(n)); g(); }}'
            for first in ("rbx", "rsp")
        ),
        tuple(f"int f(int a) {{ {SHIFT} {each} return a; }}" for each in ("a = a + g();", "a = g();")),
        tuple(f"int f(int a) {{ {SHIFT} {each} a = g(); return a; }}" for each in ("if (g())", "")),
        tuple(f"void f(int n) {{ while ({each}) {{ {SET_RBX} }} }}" for each in ("n--", "1")),
        tuple(
            f'void f(void) {{ asm("{marker}; movl $1, %%ebx; {marker}" :); }}'
            for marker in ("mfence", "movq %%rax, %%rax; movq %%rcx, %%rcx")
        ),
        tuple(
            f'int f(int a) {{ asm volatile("movslq {source}, %q0" :: "r"(a) : "memory"); return a; }}'
            for source in ("(%q0)", "%k0")
        ),
        *(
            (harmful, formal)
            for formal in [
                f'void f(long a) {{ asm volatile("movq %0, %%rsi; {"incq %%rsi;" * 30}" :: "m"(a)); }}'
            ]
            for harmful in (
                formal.replace("incq %%rsi;", ""),
                formal.replace("rsi", "rbx"),
                formal.replace('"m"', '"r"'),
                formal + " void g(void) { f(1); }",
            )
        ),
        (f"void f(void) {{ {SET_RBX} while (g()); }}", f"void f(void) {{ {SET_RBX} for (;;); }}"),
        tuple(
            f'int f(void) {{ char m[2], *p = m; asm volatile("incq %0" :: "D"(p + 1)); return {result}; }}'
            for result in ("m[1]", "0")
        ),
        tuple(
            f'void f(long r) {{ asm volatile("syscall; jnz 1f; call *%1; 1:" :: "a"({call}), "b"(r)); }}'
            for call in ("__NR_getpid", "__NR_clone")
        ),
        *(
            tuple(
                f'void f(long *p) {{ asm volatile("{first}" :: "D"(p)); {SET_RBX} g(); }}' for first in pair
            )
            for pair in [("andq $-16, %%rsp", "movq (%0), %%rsp"), ("movq %%rbp, %%rsp", "movq %0, %%rsp")]
        ),
        tuple(
            f'void f(long *p) {{ asm volatile("movq (%0), %%{first}; movq 8(%0), %%rbx" :: "D"(p)); g(); }}'
            for first in ("r12", "rsp")
        ),
        (
            f"void g(void); void f(void) {{ {PUSH_RBX} {SET_RBX} g(); {POP_RBX} }}",
            f"void f(void) {{ {PUSH_RBX} {SET_RBX} {POP_RBX} }}",
        ),
        (
            f'int f(int a) {{ {PUSH_RBX} asm volatile("movl $1, %%ebx" : "=r"(a)); {POP_RBX} return a; }}',
            f'int f(int a) {{ {PUSH_RBX} asm volatile("movl $1, %%ebx" : "=a"(a)); {POP_RBX} return a; }}',
        ),
        (
            f'int f(int a) {{ {PUSH_RBX} asm volatile("nop" :: "m"(a)); {POP_RBX} return a; }}',
            f'int f(int a) {{ {PUSH_RBX} asm volatile("nop" :: "a"(1)); {POP_RBX} return a; }}',
        ),
        (f"void g(void); void f(void) {{ {SET_RBX} g(); }}", f"void f(void) {{ {SET_RBX} abort(); }}"),
        (f"int f(int a) {{ {SHIFT} return a; }}", f"int f(int a) {{ {SHIFT} return 0; }}"),
        (
            f"int f(int b) {{ int a = b; {SHIFT} return b; }}",
            f"int f(int b) {{ int a = b + 1; {SHIFT} return b; }}",
        ),
        (f"void f(int a) {{ for (;;) {SHIFT} }}", f"void f(int a) {{ {SHIFT} }}"),
        (
            f"static inline void f(int a) {{ {SHIFT} }} void h(void (*)(int)); void g(void) {{ h(f); }}",
            f"static inline void f(int a) {{ {SHIFT} }} void (*table[])(int) = {{0, f}};",
        ),
        *(
            (
                f"void g(int); void f(int a, int c) {{ {reaches} }}",
                f"void g(int); void f(int a, int c) {{ {ends} }}",
            )
            for reaches, ends in [
                (
                    f"if (c) {{ {SHIFT} }} if (c) g(0); else g(a);",
                    f"if (c) {{ {SHIFT} }} else if (a) g(0); else g(a);",
                ),
                (f"if (c) {SHIFT} else g(0); g(a);", f"if (c) {SHIFT} else g(a); g(0);"),
                (f"{SHIFT} if (c) return; g(a);", f"if (c) {{ {SHIFT} return; }} g(a);"),
                (
                    f"switch (c) {{ case 1: {SHIFT} case 2: g(a); }}",
                    f"switch (c) {{ case 1: {SHIFT} break; case 2: g(a); }}",
                ),
            ]
        ),
        (
            'void f(void) { asm("movl $1, %ebx"); }',
            'void f(void) { asm("movl $1, %ebx"); __builtin_unreachable(); }',
        ),
        (
            'void f(void) { asm("movl $1, %ecx"); asm("nop"); }',
            'int f(int a) { asm("movl $1, %ecx"); asm("addl %%ecx, %0" : "+r"(a)); return a; }',
        ),
        (
            'void f(void (*go)(void)) { asm("call *%0" :: "b"(go) : "memory"); }',
            'void f(unsigned long go) { asm("call *%0" :: "b"(go) : "memory"); }',
        ),
        (
            'extern int (*go)(void); void f(void) { asm("call *%0" :: "m"(go) : "memory"); }',
            'extern char go[64]; void f(void) { asm("call *%0" :: "b"(go) : "memory"); }',
        ),
        (
            'void f(int (*go)(void)) { asm("call *%0" :: "b"(go) : "memory"); }',
            'extern char page[]; void f(void) { asm("call page+32" ::: "memory"); }',
        ),
        (
            'void f(long *p) { asm("movq %0, %%rdx; syscall" :: "r"(p), "a"(NUMBER) : "memory"); }',
            'void f(long *p) { asm("movq %0, %%rsp; syscall" :: "r"(p), "a"(NUMBER) : "memory"); }',
        ),
        (
            'void f(void) { asm volatile("movl $1, %%edi; syscall" :: "a"(__NR_close) : "rcx", "r11"); }',
            'void f(void) { asm volatile("movl $1, %%edi; syscall" :: "a"(__NR_exit) : "rcx", "r11"); }',
        ),
        (
            'void g(void); void f(int a) { asm volatile("addl %0, %%r10d" :: "r"(a)); g(); }',
            'void g(void); void f(int a) { asm volatile("movl %0, %%r10d" :: "r"(a)); g(); }',
        ),
    ],
    "undeclared-input": [
        tuple(
            f'int f(int a) {{ asm("{use}; incl %0" : "+r"(a) :: "memory"); return a; }}'
            for use in ("addl (%%r11), %0", "prefetcht0 (%%r11)")
        ),
        (f"int f(void) {{ int a = 7; {CPUID} }}", f"int f(int a) {{ {CPUID} }}"),
        (
            'int f(int a) { asm("adcl $0, %0" : "+r"(a)); return a; }',
            'int f(int a) { asm("addl %0, %0" : "+r"(a)); asm("adcl $0, %0" : "+r"(a)); return a; }',
        ),
        (
            'int f(int a) { register int n asm("ebx") = 1; asm("movl %%ebx, %0" : "=r"(a)); return a; }',
            'int f(int a) { asm("movl %%ebx, %0" : "=r"(a)); return a; }',
        ),
    ],
    "uninitialized-output": [
        tuple(
            f'struct s {{ {kind} n; }}; void f(struct s *p) {{ p->n = 1; asm("incl %0" : "=m"(p->n)); }}'
            for kind in ("int", "volatile int")
        ),
        tuple(
            f'int g; int f(int a) {{ g = 1; asm("movl $0, %%ecx; xchgl %%ecx, %0; {rest}" '
            ': "=m"(g), "+r"(a) :: "ecx"); return a; }'
            for rest in ("addl %%ecx, %1", "nop")
        ),
        tuple(
            f'int f(void) {{ int y; asm("xchgl %%ebx, %0; nop; xchgl %0, %%ebx" : "=m"(y)); return {r}; }}'
            for r in ("y", "0")
        ),
        tuple(
            f'int f(void) {{ int x, y; asm volatile("xchgl %0, %1" : "=r"(x), "=m"(y)); return {result}; }}'
            for result in ("y", "0")
        ),
        (
            'int f(void) { int a; asm("cpuid" : "=a"(a) : "c"(0) : "ebx", "edx"); return a; }',
            'int f(void) { int a; asm("cpuid; rdtsc" : "=a"(a) :: "ebx", "ecx", "edx"); return a; }',
        ),
        tuple(
            f'int f() {{ int a, b; asm("cpuid; rdtsc" : "=a"(a), "=b"(b) : "c"(0) : "edx"); return {r}; }}'
            for r in "ba"
        ),
        (f"int f(int a) {{ int r = -1; {SCAN} }}", f"int f(int a) {{ int r; {SCAN} }}"),
        (f"int f(int a) {{ int r = 32; {SCAN} }}", f"int f(int a) {{ int r = 0; {SCAN} }}"),
        (
            'int f(void) { int r; asm("stc; setc %b0" : "=q"(r)); return r; }',
            'int f(void) { int r; asm("stc; setc %b0" : "=q"(r)); return r & 1; }',
        ),
        (
            'void f(int *p) { *p = 1; asm("incl %0" : "=m"(*p)); }',
            'void f(volatile int *p) { *p = 1; asm("incl %0" : "=m"(*p)); }',
        ),
    ],
}


@pytest.mark.parametrize(
    ("rule", "harmful", "formal"), [(rule, *pair) for rule, pairs in PAIRS.items() for pair in pairs]
)
def test_only_what_can_do_harm_is_reported_by_default(findings, rule, harmful, formal):
    assert findings(rule, harmful, "--target x86-64")
    assert not findings(rule, formal, "--target x86-64")
    assert findings(rule, formal, "--target x86-64 --select all")


@pytest.mark.parametrize(("last", "count"), [("rdtsc", 0), ("nop", 1)])
def test_cpuid_needs_no_leaf_to_serialise(findings, last, count):
    statement = f'asm("cpuid; {last}; movl %%eax, %0" : "=r"(r) :: "rax", "rbx", "rcx", "rdx");'
    source = f"int f(void) {{ int r; {statement} return r; }}"
    assert len(findings("undeclared-input", source, "--target x86-64")) == count


@pytest.mark.parametrize(("call", "count"), [("__NR_exit", 0), ("__NR_close", 1)])
def test_a_path_that_calls_exit_by_name_does_not_come_back(findings, call, count):
    code = "testl %0, %0; jnz 1f; xorl %%ebx, %%ebx; movl %1, %%eax; int $0x80; 1:"
    source = (
        f'#include "numbers.h"\nint f(int a) {{ asm volatile("{code}" : "+a"(a) : "i"({call})); return a; }}'
    )
    assert len(findings("undeclared-clobber", source, "--target i386")) == count


@pytest.mark.parametrize(("mnemonic", "count"), [('"addl"', 1), ("#op", 0)])
def test_an_unused_macro_is_not_blamed_for_an_instruction_that_it_is_given(findings, mnemonic, count):
    source = f'#define APPLY(op, x) asm("incl %0;" {mnemonic} " $1, %0" : "=r"(x))\n'
    assert len(findings("uninitialized-output", source, "--target x86-64", name="a.h")) == count
    (found,) = findings("uninitialized-output", source, "--target x86-64 --select all", name="a.h")
    assert "\ufffc" not in str(found)


@pytest.mark.parametrize("move", ["movss", "movsd", "movlps", "movhpd"])
def test_a_partial_move_to_a_memory_operand_is_only_a_store(findings, move):
    source = f'double f(double x) {{ double r; asm("{move} %1, %0" : "=m"(r) : "x"(x)); return r; }}'
    assert not findings("uninitialized-output", source, "--target x86-64 --select all")
    assert findings(
        "uninitialized-output", source.replace(f"{move} %1, %0", "addsd %0, %1"), "--target x86-64"
    )


def test_pushes_in_a_row_that_move_an_operand_are_one_fault(findings):
    run = f'{PUSH_RBX} {PUSH_RBX} asm volatile("movl %%eax, %0" : "=m"(a)); {POP_RBX} {POP_RBX}'
    found = findings("undeclared-clobber", f"int f(int a) {{ {run} return a; }}", "--target x86-64")
    assert sum("`%rsp`" in each["message"] for each in found) == 1


@pytest.mark.parametrize(("source", "count"), [("%0", 0), ("%2", 1)])
def test_cmpxchg_of_the_accumulator_with_itself_only_loads(findings, source, count):
    statement = f'asm volatile("lock cmpxchgl {source}, %1" : "=a"(r), "+m"(*p) : "c"(1));'
    text = f"int f(int *p) {{ int r; {statement} return r; }}"
    assert len(findings("uninitialized-output", text, "--target x86-64 --select all")) == count


@pytest.mark.parametrize(("register", "count"), [("c7, c10, 5", 0), ("c13, c0, 2", 1)])
def test_a_barrier_of_old_arm_ignores_its_register(findings, register, count):
    source = f'void f(void) {{ asm volatile("mcr p15, 0, r5, {register}" ::: "memory"); }}'
    assert len(findings("undeclared-input", source, "--target arm --select all")) == count


def test_an_inline_function_in_a_header_has_callers_that_are_not_seen(findings):
    source = f"static inline void f(int *p) {{ {STORE} }}"
    assert findings("undeclared-memory", source, "--target x86-64", name="a.h")


@pytest.mark.parametrize(("flags", "count"), [("-m32", 0), ("-m32 -msse2", 1), ("-m64 -mno-sse", 0)])
def test_the_flags_say_whether_the_compiler_has_the_register(findings, database, flags, count):
    database(flags)
    assert len(findings("undeclared-vector-clobber", f"float f(float x) {{ {ZERO} return x; }}", "")) == count


def test_a_settings_file_may_select_all_and_a_flag_add_to_it(findings, write):
    write("piclint.toml", 'select = ["all"]\n')
    assert findings("undeclared-memory", f"void f(int *p) {{ {STORE} }}", "--target x86-64 --ignore red-zone")


def test_a_comment_that_excuses_a_formal_fault_is_not_unused(expect):
    expect(f"void f(int *p) {{\n{STORE} // piclint: ignore[undeclared-memory]\n}}", "--target x86-64")


def test_a_statement_gets_one_finding_and_so_does_a_macro(expect):
    report = expect(
        r"""
        #define SET(r) asm("nop; movl $1, %%esi; movl $1, %%" #r "; incl %0" :: "r"(a))
        //                       ^^^^^^^^^^^^^^ warning undeclared-clobber
        int f(int a) { SET(ecx); SET(edx); return a; }
        """,
        "--target i386",
    )
    assert any("also: this changes the input" in each["message"] for each in report["findings"][0]["related"])


@pytest.mark.parametrize(("rest", "count"), [("", 0), ("if (n) *p = 0;", 1)])
def test_the_flags_do_not_matter_at_the_end_of_a_function(findings, rest, count):
    source = f'void f(long n, long *p) {{ asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(n)); {rest} }}'
    assert len(findings("undeclared-clobber", source, "--target aarch64")) == count


def test_two_definitions_of_a_macro_give_one_finding_at_its_argument(findings):
    source = """
        #ifdef TRACE
        #define ZERO(r) asm volatile("nop; xorl %%" #r ", %%" #r :)
        #else
        #define ZERO(r) asm volatile("xorl %%" #r ", %%" #r :)
        #endif
        int f(int a) { ZERO(ecx); return a; }
    """
    assert [each["when"] for each in findings("undeclared-clobber", source, "--target x86-64")] == [None]


@pytest.mark.parametrize(("between", "count"), [("", 0), ("x *= 2;", 1)])
def test_a_vector_may_be_handed_straight_to_the_next_statement(findings, between, count):
    use = 'asm volatile("paddd %%xmm0, %%xmm0; movd %%xmm0, %0" : "=r"(r) :: "xmm0");'
    source = f"float f(float x) {{ int r; {ZERO} {between} {use} return x + r; }}"
    assert len(findings("undeclared-vector-clobber", source, "--target x86-64")) == count


@pytest.mark.parametrize(("rest", "count"), [("movge", 0), ("movgt", 1), ("cmp %1, #9; movge", 1)])
def test_of_opposite_conditions_only_one_holds(findings, rest, count):
    code = f"cmp %1, #0; movlt %0, #1; {rest} %0, %1"
    source = f'int f(int a) {{ int r; asm("{code}" : "=r"(r) : "r"(a) : "cc"); return r; }}'
    assert len(findings("operand-overwritten", source, "--target arm")) == count


@pytest.mark.parametrize(("start", "count"), [("char (*p)[4] = m;", 1), ("char (*p)[4] = other();", 0)])
def test_a_pointer_to_an_array_is_followed_to_its_source(findings, start, count):
    statement = 'asm volatile("incl %0" :: "r"(p + 1));'
    source = f"void *other(void); int f(void *m) {{ {start} {statement} return ((char *)m)[4]; }}"
    assert len(findings("undeclared-clobber", source, "--target i386")) == count


@pytest.mark.parametrize(("saved", "count"), [("v8", 0), ("v9", 1)])
def test_a_kept_vector_may_be_put_back_from_where_another_statement_saved_it(findings, saved, count):
    source = f"""
        void save(long *p) {{ asm volatile("mov %0, {saved}.d[0]" : "=r"(*p)); }}
        void reload(long *p) {{ asm volatile("mov v8.d[0], %0" :: "r"(*p)); }}
    """
    assert len(findings("undeclared-vector-clobber", source, "--target aarch64")) == count


@pytest.mark.parametrize(("callee", "count"), [("abort", 0), ("report", 1)])
@pytest.mark.parametrize(
    ("target", "code"), [("x86-64", "jrcxz 1f; call {}@plt; 1:"), ("aarch64", "cbz %0, 1f; bl {}; 1:")]
)
def test_a_call_of_abort_destroys_nothing(findings, target, code, callee, count):
    letter = "c" if target == "x86-64" else "r"
    source = f'long f(long n) {{ asm volatile("{code.format(callee)}" :: "{letter}"(n)); return n; }}'
    assert len(findings("undeclared-clobber", source, f"--target {target}")) == count


@pytest.mark.parametrize(("neighbour", "count"), [("void f_end(void) {}", 0), ("void g(void) {}", 1)])
def test_code_in_front_of_an_end_marker_is_for_copying(findings, neighbour, count):
    source = f"void f(void) {{ {SET_RBX} }} {neighbour}"
    assert len(findings("undeclared-clobber", source, "--target x86-64")) == count


def test_a_macro_that_only_names_a_register_is_not_to_blame(findings):
    source = """#define RDX %%rdx
        #define TEXT(...) #__VA_ARGS__
        #define ZERO(r) TEXT(xor r, r)
        void f(void) { asm(ZERO(RDX) : : : "cc"); }
        void g(void) { asm(ZERO(RDX) : : : "cc"); }
    """
    assert [each["line"] for each in findings("undeclared-clobber", source, "--target x86-64")] == [4, 5]


@pytest.mark.parametrize(
    ("head", "rest", "count"),
    [
        ("", "", 0),
        ("", "return a;", 1),
        ("static inline", "", 1),
    ],
)
def test_flags_matter_unless_the_function_ends(findings, head, rest, count):
    source = f'{head} long f(long a) {{ asm volatile("cmp %0, 1" :: "r"(a)); {rest} }}'
    source += "long h(long a) { return f(a); }" * bool(head)
    assert len(findings("undeclared-clobber", source, "--target aarch64")) == count


@pytest.mark.parametrize(("register", "count"), [("x30", 0), ("x9", 1)])
def test_the_outermost_frame_keeps_nothing_for_a_caller(findings, register, count):
    source = f'void f(void) {{ asm volatile(".cfi_undefined {register}; mov x29, 0"); g(); h(); }}'
    assert len(findings("undeclared-clobber", source, "--target aarch64")) == count


@pytest.mark.parametrize(("label", "count"), [("again", 0), ("1", 1)])
def test_no_caller_holds_a_copy_of_an_exported_function_with_a_label(findings, label, count):
    source = f'void f(long a) {{ asm volatile("{label}: cmp %0, 1" :: "r"(a)); }} void g(void) {{ f(1); }}'
    assert len(findings("undeclared-clobber", source, "--target aarch64")) == count


@pytest.mark.parametrize(("code", "count"), [("prfm pldl1keep, [x9]", 0), ("ldr %0, [x9]", 1)])
def test_a_prefetch_needs_no_valid_address(findings, code, count):
    source = f'long f(long a) {{ asm("{code}; add %0, %0, 1" : "+r"(a)); return a; }}'
    assert len(findings("undeclared-input", source, "--target aarch64")) == count


@pytest.mark.parametrize(("operand", "letter", "count"), [("%c0", "p", 0), ("%0", "r", 1)])
def test_a_constant_address_is_no_register(findings, operand, letter, count):
    source = f'long t[2]; static inline void f(void) {{ asm volatile("incl {operand}" :: "{letter}"(t)); }}'
    assert len(findings("undeclared-clobber", source, "--target i386 --link exe")) == count


@pytest.mark.parametrize(
    ("target", "first", "count"), [("i386", "", 0), ("i386", "p++;", 1), ("x86-64", "", 1)]
)
def test_no_store_to_a_parameter_is_dropped_if_the_caller_made_it(findings, target, first, count):
    source = f'void f(char *p) {{ {first} asm volatile("movl %0, %%eax" : "=m"(p) :: "eax"); }}'
    assert len(findings("uninitialized-output", source, f"--target {target}")) == count


@pytest.mark.parametrize(
    ("head", "last", "count"),
    [("static inline", "end();", 0), ("", 'asm volatile("" ::: "v8");', 0), ("", "end();", 1), ("", "", 1)],
)
def test_a_kept_vector_is_saved_if_another_statement_declares_it(findings, head, last, count):
    source = f"""
        {head} void end(void) {{ asm volatile("" ::: "v8"); }}
        void f(void) {{ asm volatile("movi v8.2d, 0"); {last} }}
    """
    assert len(findings("undeclared-vector-clobber", source, "--target aarch64")) == count


@pytest.mark.parametrize("mark", "%#")
@pytest.mark.parametrize(
    ("target", "code", "name"),
    [("aarch64", "mov x12, 1", "x12"), ("arm", "mov r4, #1", "r4"), ("riscv64", "li s1, 1", "s1")],
)
def test_a_registers_name_may_have_a_mark_in_front(findings, target, code, name, mark):
    def faults(variable, lists):
        source = f'long f(void) {{ {variable}; asm("{code}" : "=r"(r) {lists}); return r; }}'
        return findings("undeclared-clobber", source, f"--target {target}")

    assert faults("long r", "")
    assert not faults("long r", f':: "{mark}{name}"')
    assert not faults(f'register long r asm("{mark}{name}")', "")


@pytest.mark.parametrize(
    ("target", "code"),
    [("aarch64", "mov x5, 1"), ("arm", "mov r5, #1"), ("riscv64", "li t0, 1"), ("i386", "incl %%edi")],
)
@pytest.mark.parametrize(("number", "count"), [(5, 0), (6, 1)])
def test_a_clobber_may_be_gccs_number_for_the_register(findings, target, code, number, count):
    source = f'long f(long a) {{ asm("{code}" ::: "{number}"); return a; }}'
    assert len(findings("undeclared-clobber", source, f"--target {target}")) == count
    assert not findings("invalid-asm", source, f"--target {target}")


@pytest.mark.parametrize(
    ("target", "code"), [("aarch64", "ldadd w3, w3, [%0]"), ("riscv64", "amoadd.w x3, x3, (%0)")]
)
def test_an_atomic_update_stores_though_its_result_is_dropped(findings, target, code):
    source = f'int f(int *p) {{ *p = 1; asm("{code}" :: "r"(p) : "x3"); return *p; }}'
    assert findings("undeclared-memory", source, f"--target {target}")


@pytest.mark.parametrize(("register", "count"), [("rndr", 0), ("S3_3_C2_C4_1", 0), ("cntvct_el0", 1)])
def test_reading_a_random_number_sets_the_flags(findings, register, count):
    statement = f'asm volatile("mrs %0, {register}; cset %w1, ne" : "=r"(*p), "=r"(r) :: "cc");'
    source = f"int f(long *p) {{ int r; {statement} return r; }}"
    assert len(findings("undeclared-input", source, "--target aarch64")) == count


@pytest.mark.parametrize(("first", "count"), [("a,r", 0), ("r,r", 1)])
def test_an_input_may_bring_a_register_in_by_an_alternative(findings, first, count):
    statement = f'asm("mulq %3" : "=a,a"(r), "=d,d"(b) : "%{first}"(a), "{first[::-1]}"(b));'
    source = f"long f(long a, long b) {{ long r; {statement} return r; }}"
    assert len(findings("uninitialized-output", source, "--target x86-64")) == count


@pytest.mark.parametrize(("kind", "count"), [("static const", 0), ("static", 1)])
def test_a_static_constant_needs_no_operand(findings, kind, count):
    source = f"int f(void) {{ {kind} int n = 1; {LOAD.replace('(p)', '(&n)')} }}"
    assert len(findings("undeclared-memory", source, "--target x86-64 --select all")) == count


@pytest.mark.parametrize(("kind", "count"), [("volatile int", 0), ("int", 1)])
def test_a_member_of_this_may_be_volatile(findings, kind, count):
    source = f'class A {{ inline void f() {{ asm("incl %0" : "=m"(n)); }} protected: {kind} n; }};'
    assert len(findings("uninitialized-output", source, "--target x86-64", name="a.hpp")) == count


@pytest.mark.parametrize(("flags", "count"), [("", 0), ("--target i386", 1)])
def test_a_branch_with_too_many_registers_for_a_guessed_i386_is_for_x86_64(findings, flags, count):
    inputs = ", ".join(f'"r"(p[{n}])' for n in range(9))
    source = f'#ifdef WIDE\nvoid f(int *p) {{ asm volatile("cmpl %k0, %k8" :: {inputs}); }}\n#endif\n'
    assert len(findings("register-shortage", source, flags)) == count


@pytest.mark.parametrize(("kind", "count"), [("struct { int words[100]; }", 0), ("int", 1)])
def test_a_typedef_may_make_an_operand_cover_every_bit(findings, kind, count):
    body = 'asm("btsl %1, %0" : "+m"(*(bits *)p) : "r"(n)); return p[1];'
    source = f"typedef {kind} bits;\nint f(int *p, int n) {{ {body} }}"
    assert len(findings("undeclared-memory", source, "--target x86-64")) == count


def test_the_pop_that_ends_a_run_is_not_to_blame(findings):
    use = 'asm volatile("addq %0, %%rbx" :: "m"(*p));'
    source = f"long f(long *p) {{\n{PUSH_RBX}\n{use}\n{POP_RBX}\nreturn *p; }}"
    assert [each["line"] for each in findings("undeclared-clobber", source, "--target x86-64")] == [2, 3]


@pytest.mark.parametrize(("between", "count"), [("", 0), ("n++;", 1)])
def test_an_input_may_be_handed_to_an_instruction_in_bytes(findings, between, count):
    load, use = 'asm("movq %0, %%rsi" :: "m"(n));', 'asm(".byte 15, 167, 192");'
    source = f"long f(long n) {{ {load} {between} {use} return n; }}"
    assert len(findings("undeclared-clobber", source, "--target x86-64")) == count
