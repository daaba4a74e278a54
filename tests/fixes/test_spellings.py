"""However a template is cut into literals and macros, a fix changes it in the same way.

An address whose pieces lie far apart may be left as it is.
"""

import re

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from support.tools import compiler, run

BEFORE = ["addl ", "g", ", ", "%0", "; ", "subl ", "t", "+", "4", "(", ",", "%1", ",4)", ", %0"]
AFTER = "addl%[g],%0;subl4(%[t],%1,4),%0:+&r(x):r((int)(1)),[g]m(g),[t]r(t):memory"
HALF = "addl%[g],%0;sublt+4(,%1,4),%0:+r(x):r(1),[g]m(g)"
PRELUDE = """#define TEXT(...) #__VA_ARGS__
#define EMPTY ""
extern int g, t[];
"""
GAPS = st.sampled_from(["", "", " ", " /* , */ ", "\n", " // )\n", " EMPTY "])
PIECES = st.lists(
    st.tuples(st.sampled_from(["joined", "literal", "macro", "text"]), GAPS),
    min_size=len(BEFORE),
    max_size=len(BEFORE),
)


def spelt(pieces):
    macros, template = "", '""'
    for number, (word, (way, gap)) in enumerate(zip(BEFORE, pieces, strict=True)):
        if way == "joined" and template.endswith('"'):
            template = template[:-1] + word + '"'
        elif way == "macro":
            macros += f'#define M{number} "{word}"\n'
            template += f"{gap} M{number}"
        else:
            template += f"{gap} TEXT({word})" if way == "text" and word.isalnum() else f'{gap} "{word}"'
    return f'{PRELUDE}{macros}int f(int x) {{ asm({template} : "+r"(x) : "r"(1)); return x; }}\n'


@settings(
    max_examples=40, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(PIECES)
def test_any_spelling(fixed, tmp_path, pieces):
    fixed(spelt(pieces))
    expanded = run(*compiler("gcc", "i386"), "-E", "-P", "a.c", cwd=tmp_path).stdout
    statement = re.sub(r'[\s"]', "", re.search(r"asm\((.*)\); return", expanded, re.DOTALL)[1])
    assert statement in (AFTER, HALF)
