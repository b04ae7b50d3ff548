"""`pronc` commands in processes of their own, forked from one that has already done the imports.

Imports are nine tenths of what a server costs to start, and the tests start hundreds.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
from multiprocessing.reduction import DupFd

forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload(["pronc_cli.main", "pronc_server.server", "pytest"])


class Forked:
    """What the tests use of `subprocess.Popen`. Both streams must be open files."""

    def __init__(self, command, *, stdout, stderr):
        self.args = [str(word) for word in command]
        arguments = self.args[self.args.index("pronc_cli") + 1 :]
        streams = _Inherited(stdout), _Inherited(stderr)
        self._process = forks.Process(target=_run, args=(arguments, dict(os.environ), *streams))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def kill_leftovers():
    """Python would wait at its exit for a server that a failed test left running."""
    for process in multiprocessing.active_children():
        process.kill()


class _Inherited:
    """A file that reaches the child as a descriptor."""

    def __init__(self, file):
        self._file = file

    def __reduce__(self):
        return _descriptor, (DupFd(self._file.fileno()),)


def _descriptor(duplicate):
    return duplicate.detach()


def _run(arguments, environment, stdout, stderr):
    from pronc_cli.main import main

    for number, descriptor in enumerate((os.open(os.devnull, os.O_RDONLY), stdout, stderr)):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["pronc", *arguments]
    main()
