"""A quick round of generated programs. `python -m fixes.generated` runs other seeds, and longer rounds."""

from fixes.generated.judging import judge
from fixes.generated.programs import Build, Program, generate

SEED, COUNT = 0, 200


def test_safe_fixes_break_no_generated_program():
    verdicts = judge([generate(SEED, number) for number in range(COUNT)])
    failures = [str(verdict) for verdict in verdicts if verdict.outcome in ("broken", "invalid")]
    assert not failures, "\n".join(failures)
    # Many programs are meant to have no safe fix, but a fixer that withdraws them all must not pass.
    assert sum(verdict.outcome == "fixed" for verdict in verdicts) >= COUNT / 5


def test_a_program_that_fails_before_the_fix_is_invalid():
    bodies = {
        "return missing;": "invalid",
        "int undefined(void); return undefined();": "invalid",
        "__builtin_trap();": "invalid",
        "int one = 1; return __builtin_constant_p(one);": "invalid",  # differs between -O0 and -O2
        "return 1;": "left",
    }
    builds = [Build("x86-64", (), ())]
    programs = [
        Program(f"p{number}", {}, {"a.c": f"int run_p{number}(void) {{ {body} }}\n"}, builds, (), ["a.c"])
        for number, body in enumerate(bodies)
    ]
    assert [verdict.outcome for verdict in judge(programs)] == list(bodies.values())
