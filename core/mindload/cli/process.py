"""The `mindload` program: what belongs to the process as a whole, around the commands."""

import gc
import os
import signal
import socket
import sys
import threading
import time

from ..engine.crew import own_crew, tune_memory
from ..registry import Registry
from .commands import main

GRACE_SECONDS = 1.5  # for tidying up after Ctrl-C


def program() -> None:
    _enforce_ctrl_c()
    # The work is shared between processes, so NumPy's and SciPy's own threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Searching them is a tenth of the time of a short command.
    gc.disable()
    try:
        Registry.installed()
    except KeyboardInterrupt:
        sys.exit("\nAborted!")
    gc.freeze()
    tune_memory()
    gc.enable()
    try:
        main(prog_name="mindload")
    finally:
        own_crew().dismiss()  # or Python would wait for a worker that is still loading its libraries


def _enforce_ctrl_c() -> None:
    """Python holds Ctrl-C back during a long numerical call, and drops it inside a finaliser. A thread does neither."""
    listening, alarm = socket.socketpair()
    alarm.setblocking(False)
    signal.set_wakeup_fd(alarm.detach(), warn_on_full_buffer=False)

    def watch() -> None:
        while listening.recv(1)[0] != signal.SIGINT:
            pass
        time.sleep(GRACE_SECONDS)
        os.write(2, b"\x1b[?25h" * os.isatty(2) + b"\nAborted!\n")  # a progress bar hides the cursor
        os._exit(1)  # files are written whole or not at all, and workers follow their parent

    threading.Thread(target=watch, daemon=True).start()
