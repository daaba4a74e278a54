import pytest

FUNCTION = """
int global, table[8];
static int own;
extern void helper(void);
{prefix} long f(long a, long b, long *p, long *q) {{
    long x = a, y = b, list[4];
    int narrow;
    __asm__ volatile({statement});
    return x + y + narrow + own + list[0];
}}
"""


@pytest.fixture
def findings(piclint, write):
    """One rule's findings on a C file."""

    def check(rule, source, options, name="a.c"):
        write(name, source)
        report = piclint("check", "--format", "json", *options.split(), name).json
        assert not report["unchecked"]
        return [finding for finding in report["findings"] if finding["rule"] == rule]

    return check


@pytest.fixture
def verdict(findings):
    """What a rule says of one statement, in a function that has a variable of each kind."""

    def check(rule, target, statement, options="", prefix=""):
        source = FUNCTION.format(statement=statement, prefix=prefix)
        found = findings(rule, source, f"--target {target} --select all {options}")
        return " / ".join(f"{finding['severity']}: {finding['message']}" for finding in found)

    return check
