"""A measure of work that, unlike time, is the same on every run."""

import sys


def calls_made(action):
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        action()
    finally:
        sys.setprofile(None)
    return calls
