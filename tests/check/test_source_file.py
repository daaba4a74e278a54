"""Lines, columns and byte offsets stay exact in a long file, however it was saved."""

from random import Random

import pytest

from piclint import check_paths


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_places_and_edits_far_into_a_file(write, mark, line_end):
    random = Random(0)

    def comment(length):
        return "/* " + "".join(random.choices("aé€😀\udce9", k=random.randrange(length))) + " */"

    lines, places = ["__attribute__((used)) static int gain;"], []
    for number in range(12):
        lines += [comment(200) for _ in range(random.randrange(300))]
        lines.append(f'{comment(20)} void f{number}(void) {{ asm("incl gain" ::: "memory"); }}')
        places.append((len(lines), lines[-1].index("gain") + 1))
    data = (mark + line_end.join(lines)).encode(errors="surrogateescape")
    findings = check_paths(write("a.c", data), targets=["x86-64"], select=["absolute-address"]).findings
    assert [(finding.place.line, finding.place.column) for finding in findings] == places
    for finding in findings:
        [edit] = [edit for edit in finding.fixes[0].edits if data[edit.start : edit.end] == b"gain"]
        assert data.count(b"\n", 0, edit.start) + 1 == finding.place.line
