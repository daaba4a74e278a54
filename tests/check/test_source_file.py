"""Lines and bytes of a file, which are counted a chunk at a time."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from piclint.model import source


@given(
    st.sampled_from(["", source.BOM]), st.text("a\n\né\u20ac\udce9", max_size=30), st.booleans(), st.randoms()
)
def test_chunks_change_no_line_and_no_offset(mark, body, crlf, random):
    text = mark + (body.replace("\n", "\r\n") if crlf else body)
    file = source.SourceFile("a.c", text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "_CHUNK", 4)
        assert list(file.line_starts) == [len(mark), *(end.end() for end in re.finditer("\n", text))]
        for offset in random.sample(range(len(text) + 1), len(text) + 1):
            assert file.byte_offset(offset) == len(source.encode(text[:offset]))
