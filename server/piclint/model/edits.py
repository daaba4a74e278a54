"""Edits count in bytes, and editors and SARIF in lines and characters."""

from piclint.model.findings import Edit
from piclint.model.source import Place, SourceFile, Span, decode, encode


def replaced_place(edit: Edit, file: SourceFile) -> Place:
    data = encode(file.text)
    return Span(file, len(decode(data[: edit.start])), len(decode(data[: edit.end]))).place
