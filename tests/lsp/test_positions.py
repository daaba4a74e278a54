from hypothesis import given
from hypothesis import strategies as st

from piclint.lsp.positions import Positions
from piclint.model.source import SourceFile

pieces = st.lists(st.sampled_from(["a", "é", "€", "😀", "\f", "\u2028", "\n", "\r\n", "\r "]))


@given(st.sampled_from(["", "\ufeff"]), pieces, pieces, st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_an_offset_survives_the_trip_to_the_client(mark, before, after, encoding):
    file, positions = SourceFile("/a.c", "".join([mark, *before, *after])), Positions(encoding)
    offset = len("".join([mark, *before]))
    assert positions.offset(file, positions.range(file, offset, offset).start) == offset
