"""Running a program apart from how the tests were started: in a network of its own, and with default signals."""

import signal
import subprocess
import sys
from functools import cache

_UNSHARE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up 2>/dev/null; exec "$@"', "sh"]


@cache
def own_network(needs_loopback=False):
    """The words to put before a command, or none where the system does not allow it."""
    probe = ["ip", "link", "show", "lo", "up"] if needs_loopback else ["true"]
    allowed = sys.platform == "linux" and not subprocess.run(["env", *_UNSHARE, *probe], capture_output=True).returncode
    return _UNSHARE if allowed else []


def heed_ctrl_c():
    """For `preexec_fn`: a shell's background job ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
