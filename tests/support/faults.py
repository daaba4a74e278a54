"""Small faulty files for tests that are not about the fault itself."""

UNITS_FOR_TWO_WORKERS = 26  # each with asm; fewer are checked in the main process


def absolute(symbol="gain", function="scale"):
    """Two lines, with one `absolute-address` error on the second for i386."""
    return f"extern int {symbol};\n{_multiply(function, symbol)}"


def relative(symbol="gain", function="scale"):
    """Two lines, with one `preemptible-reference` on the second for x86-64."""
    return f"int {symbol};\n{_multiply(function, symbol + '(%%rip)')}"


def _multiply(function, operand):
    return f'int {function}(int x) {{ __asm__("imull {operand}, %0" : "+r"(x)); return x; }}\n'
