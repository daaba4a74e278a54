"""The rules as Markdown, for the manual and for SARIF's help."""

from inspect import cleandoc

from piclint.rules.base import Rule


def rule_markdown(rule: Rule) -> str:
    example = rule.example
    options = f" (`{' '.join(example.options)}`)" if example.options else ""
    return "\n\n".join(
        [
            f"{rule.summary}.",
            cleandoc(rule.explanation),
            f"Faulty, in {example.link.product} on {example.target}{options}:",
            f"```c\n{cleandoc(example.faulty)}\n```",
            "Correct:",
            f"```c\n{cleandoc(example.correct)}\n```",
        ]
    )
