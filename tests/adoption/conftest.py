import pytest


@pytest.fixture
def check(piclint):
    """`check("--target i386")` gives the JSON report, with its exit status under `status`."""

    def invoke(options=""):
        outcome = piclint("check", "--format", "json", *options.split())
        assert outcome.status in (0, 1), outcome.err
        return outcome.json | {"status": outcome.status}

    return invoke


@pytest.fixture
def found(check):
    """The findings as `path:line:rule`."""
    return lambda options="": [f"{f['path']}:{f['line']}:{f['rule']}" for f in check(options)["findings"]]
