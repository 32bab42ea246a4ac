"""Run a command without its output; print its wall seconds and peak resident bytes.

Linux starts a child's peak at its parent's, so the measuring parent must be a process this small.
"""

import os
import sys
import time

if __name__ == "__main__":
    command = sys.argv[1:]
    discard_output = (os.POSIX_SPAWN_OPEN, sys.stdout.fileno(), os.devnull, os.O_WRONLY, 0)
    began = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ, file_actions=[discard_output])
    _, status, usage = os.wait4(child, 0)
    print(time.perf_counter() - began, usage.ru_maxrss * 1024)
    code = os.waitstatus_to_exitcode(status)
    sys.exit(code if code >= 0 else f"killed by signal {-code}")
