"""`piclint explain`."""

import argparse
from inspect import cleandoc
from textwrap import indent

from piclint.cli.outcome import EXIT_CLEAN, UsageError
from piclint.project.settings import rule_name
from piclint.reports.text import bold
from piclint.rules import RULES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="the rule to explain; without it, list them")


def run(arguments: argparse.Namespace) -> int:
    if arguments.rule is None:
        width = max(map(len, RULES))
        for listed in RULES.values():
            print(f"{bold(listed.name.ljust(width))}  {listed.summary}")
        return EXIT_CLEAN
    try:
        rule = RULES[rule_name(arguments.rule)]
    except ValueError as error:
        raise UsageError(str(error)) from error
    example = rule.example
    print(f"{bold(rule.name)}: {rule.summary}\n\n{cleandoc(rule.explanation)}\n")
    print(bold(f"Faulty, in {example.link.product} on {example.target}:"), end="\n\n")
    print(indent(cleandoc(example.faulty), "    "), end="\n\n")
    print(bold("Correct:"), end="\n\n")
    print(indent(cleandoc(example.correct), "    "))
    return EXIT_CLEAN
