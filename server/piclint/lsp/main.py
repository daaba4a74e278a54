"""Puts the server together, and runs it on standard input and output."""

import gc
import logging
import os
import sys
import threading

from piclint.lsp import code_actions, commands, completion, hover, operands, sync
from piclint.lsp.server import Server

# The analysis runs in threads, and must meet Python's limit on recursion before the end of its stack.
STACK_BYTES = 16 * 2**20
# Higher than Python's default for speed, and lower than the command line's to keep memory flat.
COLLECT_AFTER_OBJECTS = 20_000


def serve() -> int:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    # It warns whenever a request is cancelled too late, which VS Code would list as an error.
    logging.getLogger("pygls").setLevel(logging.ERROR)
    threading.stack_size(STACK_BYTES)
    server = Server()
    for job in (sync, code_actions, hover, completion, operands, commands):
        job.register(server)
    gc.freeze()
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    server.start_io()
    sys.stderr.flush()
    # An ordinary exit would wait for a check that nobody will read.
    os._exit(0 if server.was_shut_down else 1)
