from piclint.rules.base import Example, Rule

RULE = Rule(
    name="unused-suppression",
    summary="A `piclint: ignore` comment that suppresses nothing",
    explanation="""
        A comment that has outlived its finding would hide the next real one, so remove it. A comment that
        names no rule, or one that does not exist, is reported too.

        A comment is left alone if its rule did not run, or if its code was not checked, as in a branch of
        `#if` that this build does not take.
    """,
    example=Example(
        target="i386",
        faulty="""
            extern int gain;
            /* piclint: ignore[absolute-address] only linked into programs */
            int scale(int x) { __asm__("imull %1, %0" : "+r"(x) : "m"(gain)); return x; }
        """,
        correct="""
            extern int gain;
            int scale(int x) { __asm__("imull %1, %0" : "+r"(x) : "m"(gain)); return x; }
        """,
    ),
    check=None,
    pic_only=False,
)
