"""Trains one run, and stops it when standard input closes.

The parent holds the other end of that pipe, so it closes when the parent asks for a stop and
also when the parent dies in any way, `kill -9` included. The run's flags come through it too, since
every user of the machine can read a command line.
"""

import json
import os
import runpy
import signal
import sys
import threading
import time

GRACE_SECONDS = 60  # To write a checkpoint.


def _stop_when_closed(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def main() -> None:
    sys.argv[1:] = json.loads(sys.stdin.buffer.readline())
    # An environment that reads standard input must not wait on the pipe.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_stop_when_closed, args=(lifeline,), daemon=True).start()
    runpy.run_module("tf_agents_lite.cli.train", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
