"""Real processes on loopback, for the benchmarks and the tests: pronc, PostgreSQL and HAProxy."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Self

PRONC = [sys.executable, "-m", "pronc_cli"]
REPOSITORY = Path(__file__).parent.parent


def free_port() -> int:
    """Return an unused port below the range that the kernel hands to outgoing connections."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 20_000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.02)


def is_running(process: int) -> bool:
    """Whether a process has any thread left but that of a zombie, and so may hold files."""
    status = _status(process)
    return bool(status) and not ("State:\tZ" in status and "Threads:\t1\n" in status)


def _status(process: int) -> str:
    try:
        return Path(f"/proc/{process}/status").read_text()
    except OSError:
        return ""


def find_program(name: str) -> str | None:
    """Look on the PATH, where `.ci/run` installs tools, and where Debian keeps servers."""
    folders = [
        os.environ["PATH"],
        REPOSITORY / ".tools/conda/bin",
        "/usr/sbin",
        *sorted(Path("/usr/lib/postgresql").glob("*/bin")),
    ]
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


class Server:
    """A `pronc serve` process that keeps its ports and its store across restarts."""

    launch = subprocess.Popen
    """Starts each process. A study pays for the imports as a user does; the tests fork instead."""

    def __init__(self, folder: Path, *options: str, store: str | None = None) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self.http_address = f"127.0.0.1:{free_port()}"
        self.store = store or str(folder / "sessions.db")
        self.log = folder / f"server-{self.address.partition(':')[2]}.log"
        self.command = [*PRONC, "serve", "--listen", self.address, "--http", self.http_address]
        self.command += ["--store", self.store, *options]

    def start(self) -> Self:
        reading, writing = os.pipe()
        with os.fdopen(writing, "w") as pipe, self.log.open("a") as log:
            self.process = self.launch(self.command, stdout=pipe, stderr=log)
        with os.fdopen(reading) as output:
            announcement = output.readline()
        if not announcement:
            raise RuntimeError(f"the server did not start: {self.log.read_text()}")
        self.url = announcement.split()[-1]
        return self

    def stop(self) -> int:
        self.resume()
        self.process.terminate()
        return self.process.wait(60)

    def kill(self) -> None:
        """Kill the first process alone. Any workers end by themselves."""
        workers = self.workers()
        self.process.kill()
        self.process.wait()
        wait_until(lambda: not any(map(is_running, workers)))

    def pause(self) -> None:
        self._signal_all(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal_all(signal.SIGCONT)

    def workers(self) -> list[int]:
        """Return the ids of the worker processes. A lone server has none."""
        if "--workers" not in self.command or self.process.poll() is not None:
            return []
        processes = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
        return [p for p in processes if f"PPid:\t{self.process.pid}\n" in _status(p)]

    def _signal_all(self, number: int) -> None:
        for worker in self.workers():
            os.kill(worker, number)
        self.process.send_signal(number)

    def get(self, path: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url + path, timeout=30) as response:
            return str(response.read().decode())

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run a `pronc` command against this server."""
        return run_pronc(*arguments, "--server", self.address)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.resume()
        self.kill()


def run_pronc(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [*PRONC, *arguments]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        code = Server.launch(command, stdout=output, stderr=errors).wait()
        output.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(command, code, output.read(), errors.read())


class PostgreSQL:
    """A throwaway cluster. It refuses to run as root, so root runs it as `postgres`."""

    def __init__(self) -> None:
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="pronc-postgresql-"))
        self._port = free_port()
        self._databases = 0

    def __enter__(self) -> Self:
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run(
            "initdb", "--pgdata=data", "--username=pronc", "--auth=trust", "--no-sync", "-EUTF8"
        )
        self.control("start")
        return self

    def __exit__(self, *_: object) -> None:
        self.control("stop")
        shutil.rmtree(self._folder)

    def control(self, action: str) -> None:
        """Start, stop or restart. Stopping is a crash: no checkpoint, no goodbye."""
        options = f"-p {self._port} -h 127.0.0.1 -k ''"
        self._run("pg_ctl", action, "--pgdata=data", "--log=log", "--mode=immediate", "-o", options)

    def new_database(self, *options: str) -> str:
        self._databases += 1
        name = f"store{self._databases}"
        where = ("-h", "127.0.0.1", "-p", str(self._port), "-U", "pronc")
        self._run("createdb", *where, *options, name)
        return f"postgresql://pronc@127.0.0.1:{self._port}/{name}"

    def _run(self, program: str, *arguments: str) -> None:
        command = [find_program(program) or program, *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )


class HAProxy:
    """The shipped configuration, in front of two replicas."""

    def __init__(self, one: Server, two: Server, *, plaintext: bool = True) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self._environment = {
            "PRONC_BIND": self.address,
            "PRONC_REPLICA_1": one.address,
            "PRONC_REPLICA_2": two.address,
        } | ({"PRONC_PLAINTEXT": "1"} if plaintext else {})

    def __enter__(self) -> Self:
        command = [find_program("haproxy") or "haproxy", "-q", "-f", "docker/haproxy.cfg"]
        self._process = subprocess.Popen(command, cwd=REPOSITORY, env=self._environment)
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
