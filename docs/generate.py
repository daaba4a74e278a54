"""Writes the rule reference and the man page from the code. Run it as `python docs/generate.py`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from piclint import __version__
from piclint.cli.main import COMMANDS, make_parser
from piclint.reports.reference import rule_markdown
from piclint.rules import RULES

NOTICE = "Made by docs/generate.py. Change the code, then run that."
STATUSES = {
    "0": "No errors were found.",
    "1": "Errors were found. --fail-on widens this to warnings and unchecked code.",
    "2": "A bad call, or an input that could not be opened or is corrupt.",
}
FILES = {
    "piclint.toml": "Settings. The nearest one above each source file applies, and flags win over it.",
    "compile_commands.json": "The build's flags. It is looked for upwards, and in a build folder on the way.",
}
ROFF_ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq"})


def rule_reference() -> Iterator[str]:
    yield f"<!-- {NOTICE} -->\n\n# Rules\n"
    yield "`piclint explain RULE` prints the same text. [Settings](settings.md) choose and suppress rules.\n"
    yield "| Rule | Fault | Has fixes |\n|---|---|---|"
    for rule in RULES.values():
        yield f"| [`{rule.name}`](#{rule.name}) | {rule.summary} | {'yes' if rule.rewrites else 'no'} |"
    for rule in RULES.values():
        yield f"\n## {rule.name}\n\n{rule_markdown(rule)}"


def man_page() -> Iterator[str]:
    parser = make_parser(list(COMMANDS))
    (commands,) = (action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    yield f'.\\" {NOTICE}\n.TH PICLINT 1 "" "piclint {__version__}" "User Commands"\n.nh\n.ad l'
    yield f".SH NAME\npiclint \\- {roff((parser.description or '').rstrip('.').replace('Find', 'find'))}"
    yield ".SH SYNOPSIS"
    for name, command in commands.choices.items():
        operands = (operand(action) for action in command._actions if not action.option_strings)
        yield " ".join([rf"\fBpiclint {name}\fR [\fIOPTION\fR...]", *operands]) + "\n.br"
    yield r"\fBpiclint \-\-version\fR" + "\n.SH COMMANDS"
    for name, command in commands.choices.items():
        yield f".SS piclint {name}\n{roff(command.description)}"
        yield from (f".TP\n{heading(action)}\n{roff(action.help or '')}" for action in command._actions)
    rules = {rule.name: rule.summary + "." for rule in RULES.values()}
    for title, entries in (("RULES", rules), ("EXIT STATUS", STATUSES), ("FILES", FILES)):
        yield f".SH {title}"
        yield from (f".TP\n.B {roff(name)}\n{roff(text)}" for name, text in entries.items())


def operand(action: argparse.Action) -> str:
    shape = {"?": "[{}]", "*": "[{}...]", "+": "{}..."}.get(str(action.nargs), "{}")
    return shape.format(rf"\fI{action.metavar}\fR")


def heading(action: argparse.Action) -> str:
    if not action.option_strings:
        return operand(action)
    flags = ", ".join(rf"\fB{roff(flag)}\fR" for flag in action.option_strings)
    value = "|".join(action.choices) if action.choices else str(action.metavar or action.dest.upper())
    return flags if action.nargs == 0 else rf"{flags} \fI{roff(value)}\fR"


def roff(text: str) -> str:
    return r"\&" * text.startswith(".") + text.translate(ROFF_ESCAPES)


def pages() -> dict[str, str]:
    return {"rules.md": "\n".join(rule_reference()) + "\n", "piclint.1": "\n".join(man_page()) + "\n"}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
