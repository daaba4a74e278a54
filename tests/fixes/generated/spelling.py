"""Instructions as the lines of an assembly file, or as C strings."""

import re


def fill(lines, roles):
    return [re.sub(r"<(\w+)>", lambda mark: roles[mark[1]], line) for line in lines]


def as_assembly(lines):
    indented = (line if line.startswith("#") or line.endswith(":") else f"\t{line}" for line in lines)
    return [line.replace("`", "") for line in indented]


def as_string(line):
    if line.startswith("#"):
        return line
    return '"' + re.sub(r"`(.*?)`", r'" \1 "', line.replace("\\", "\\\\")) + '\\n\\t"'


def as_statement(lines):
    return ["__asm__(", *indent(map(as_string, lines)), ");"]


def as_statements(lines):
    return [line if line.startswith("#") else f"__asm__({as_string(line)});" for line in lines]


def indent(lines):
    return [line if line.startswith("#") else f"    {line}" for line in lines]


def c_function(heading, lines):
    return [heading, "{", *indent(lines), "}"]
