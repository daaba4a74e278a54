"""`piclint why`: from the messages in a build's log to their causes."""

from collections import defaultdict
from collections.abc import Iterable

from piclint.project.settings import Settings
from piclint.toolchain.messages import Message, Topic, read_messages
from piclint.why.tracing import Tracer
from piclint.why.wording import Answer, Reason

__all__ = ["Answer", "Reason", "explain_log"]


def explain_log(lines: Iterable[str], settings: Settings) -> list[Answer]:
    """One answer for each object, statement or library that the log complains of."""
    groups: dict[object, list[Message]] = defaultdict(list)
    for message in read_messages(lines):
        groups[_subject(message)].append(message)
    tracer = Tracer(settings)
    return [tracer.trace(messages) for messages in groups.values()]


def _subject(message: Message) -> object:
    if message.topic is Topic.OVERFLOW:  # whichever objects suffer from it, the link is too large
        return message.topic, message.folders[0], message.command
    if message.topic in (Topic.UNDEFINED_HIDDEN, Topic.TLS_MISMATCH):
        return message.topic, message.symbol
    unnamed = None if message.path else message.command
    return message.topic, message.folders[0], message.path, message.member, message.line, unnamed
