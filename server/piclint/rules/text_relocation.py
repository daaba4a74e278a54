from piclint.rules.base import Example, Rule

RULE = Rule(
    name="text-relocation",
    summary="A linked file that the loader must patch in a read-only segment",
    explanation="""
        `piclint elf` reports this for each dynamic relocation in a read-only segment of a shared library or
        PIE. The loader must make those pages writable and copy them for every process, which SELinux and
        Android forbid; lintian and rpmlint call it `shlib-with-non-pic-code`.

        Either a unit was compiled without -fPIC, or hand-written assembly holds an absolute address. The
        finding says which, and `piclint check` shows the rewrite for the second kind.
    """,
    example=Example(
        target="i386",
        faulty="""
            int width;
            void set(int n) { __asm__("movl %0, width" : : "r"(n) : "memory"); }
        """,
        correct="""
            int width;
            void set(int n) { __asm__("movl %1, %0" : "=m"(width) : "r"(n)); }
        """,
    ),
    check=None,
)
