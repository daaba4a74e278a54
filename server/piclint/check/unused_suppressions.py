"""What to say of a comment that suppressed nothing. It may be needed by code that this run did not see."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from piclint.check.jobs import Job
from piclint.check.occurrences import Whereabouts
from piclint.model.findings import Finding, Severity, Unchecked
from piclint.project.comments import C_SYNTAX, NASM_SYNTAX, CommentedFile
from piclint.project.settings import rule_name
from piclint.project.suppressions import MARK, LineIndex, Lines, Suppression
from piclint.rules import RULES
from piclint.rules.unused_suppression import RULE as UNUSED

# C that is or may hide assembly in some build: a string, a directive, a call or a name in capitals.
_MAY_BE_ASM = re.compile(
    r'["#]|asm|\b(?!(?:if|for|while|switch|return|sizeof)\b)\w+\s*\(|\b[A-Z_][A-Z\d_]+\b'
)
_CONDITIONAL = re.compile(r"^[ \t]*[#%.][ \t]*if.*|\{\$if.*", re.MULTILINE | re.IGNORECASE)
_GUARD = re.compile(r"#[ \t]*ifndef[ \t]+(\w+)\s+#[ \t]*define[ \t]+\1[ \t\r]*$", re.MULTILINE)


class Coverage:
    """Which lines the rules saw, in the files that hold suppressions."""

    def __init__(self, results: Mapping[Job, Whereabouts], unchecked: Iterable[Unchecked]) -> None:
        judged = set[Lines]().union(*(whereabouts.judged for whereabouts in results.values()))
        passed_over = set[Lines]().union(*(whereabouts.passed_over for whereabouts in results.values()))
        self._unread: set[str] = set()  # as a whole
        for entry in unchecked:
            if entry.line:
                passed_over.add(Lines(entry.path, entry.line, entry.line))
            else:
                self._unread.add(entry.path)
        self._was_judged = LineIndex((lines, (lines, lines in judged)) for lines in judged | passed_over)
        self._rules_run: dict[str, set[str]] = defaultdict(set)
        for job, whereabouts in results.items():
            for path in {job.path, *(lines.path for lines in whereabouts.judged)}:
                needs_pic = any(build.needs_pic for build in job.builds)
                self._rules_run[path].update(r for r in job.rules if needs_pic or not RULES[r].pic_only)

    def was_tried(self, comment: Suppression, source: CommentedFile) -> bool:
        """Whether the rule saw all the code that the comment may be meant for."""
        path, first, last = comment.lines
        judged = dict(self._was_judged.meeting(comment.lines))
        if path in self._unread or not all(judged.values()):
            return False
        first, last = min([first, *(n.first for n in judged)]), max([last, *(n.last for n in judged)])
        view = source.blanked if source.syntax is C_SYNTAX else source.file
        text = "\n".join(map(view.line, range(first, last + 1)))
        if _CONDITIONAL.search(_GUARD.sub("", text, count=1)):
            return False
        if judged:
            return comment.rule in self._rules_run[path]
        if source.syntax is NASM_SYNTAX:  # nasm takes the file whole, and does not say which lines it met
            is_plain = "%" not in source.code(last) and not source.is_nested(max(first, 1))
            return is_plain and comment.rule in self._rules_run[path]
        in_macro = source.is_continued(first - 1)
        return source.syntax is C_SYNTAX and not in_macro and not _MAY_BE_ASM.search(text)


def complaint(
    comment: Suppression, source: CommentedFile, enabled: Collection[str], coverage: Coverage
) -> Finding | None:
    def warning(message: str, advice: str) -> Finding:
        return Finding(UNUSED.name, Severity.WARNING, message, comment.place, help=advice)

    if comment.rule is None:
        forms = f"`{MARK} ignore[rule] reason`, or `{MARK} ignore-file[rule] reason`"
        return warning("this comment suppresses nothing, since it is malformed", f"write {forms}")
    try:
        rule = rule_name(comment.rule)
    except ValueError as error:
        return warning(str(error), "correct the name, or remove it")
    if RULES[rule].check is None or rule not in enabled or not coverage.was_tried(comment, source):
        return None
    where = f"in {os.path.basename(comment.lines.path)}" if comment.whole_file else "here"
    return warning(
        f"there is no `{rule}` finding {where} to suppress", "remove it, unless another build needs it"
    )
