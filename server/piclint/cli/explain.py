"""`piclint explain`."""

import argparse
import sys
from difflib import get_close_matches
from inspect import cleandoc
from textwrap import indent

from piclint.cli.outcome import EXIT_BAD_INPUT, EXIT_CLEAN
from piclint.reports.text import bold
from piclint.reports.wording import printable
from piclint.rules import RULES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="the rule to explain; without it, list them")


def run(arguments: argparse.Namespace) -> int:
    if arguments.rule is None:
        width = max(map(len, RULES))
        for listed in RULES.values():
            remark = "" if listed.default else " (off by default)"
            print(f"{bold(listed.name.ljust(width))}  {listed.summary}{remark}")
        return EXIT_CLEAN
    rule = RULES.get(arguments.rule)
    if rule is None:
        close = get_close_matches(arguments.rule, RULES, n=1)
        hint = f"did you mean `{close[0]}`?" if close else "`piclint explain` lists them"
        print(printable(f"piclint: there is no rule `{arguments.rule}`; {hint}"), file=sys.stderr)
        return EXIT_BAD_INPUT
    example = rule.example
    print(f"{bold(rule.name)}: {rule.summary}\n\n{cleandoc(rule.explanation)}\n")
    print(bold(f"Faulty, in {example.link.product} on {example.target}:"), end="\n\n")
    print(indent(cleandoc(example.faulty), "    "), end="\n\n")
    print(bold("Correct:"), end="\n\n")
    print(indent(cleandoc(example.correct), "    "))
    return EXIT_CLEAN
