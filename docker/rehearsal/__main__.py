"""`python -m docker.rehearsal [--no-build]`, as root on Debian. It takes several minutes."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from docker.rehearsal import images
from docker.rehearsal.network import Network
from docker.rehearsal.stack import Stack, compose_services

PATIENCE = 120
QUERY = """
import json, sys, urllib.parse, urllib.request
query = urllib.parse.urlencode({"query": sys.argv[1]})
answer = json.load(urllib.request.urlopen(f"http://prometheus:9090/api/v1/query?{query}"))
sys.exit(not answer["data"]["result"])
"""


def check(promise: str, kept: bool) -> None:
    print("ok    " if kept else "FAILED", promise, flush=True)
    if not kept:
        sys.exit(1)


def eventually(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(2)
    return True


def as_plant(stack: Stack, plant: str, command: str) -> str:
    """Return all that a `pronc` command prints, when run with a plant's own token."""
    result = stack.execute(plant, "sh", "-c", f"PRONC_TOKEN=$(cat $PRONC_TOKEN_FILE) {command}")
    return result.stdout + result.stderr


def steps(stack: Stack, plant: str) -> int:
    shown = as_plant(stack, plant, f"pronc sessions show --json {plant}")
    return int(json.loads(shown)["status"]["steps"]) if shown.startswith("{") else 0


def scraped(stack: Stack, query: str) -> bool:
    return stack.execute("lds", "python", "-c", QUERY, query).returncode == 0


def one_server(stack: Stack) -> None:
    check("the credentials are made", stack.start("credentials").wait() == 0)
    check("a second start keeps them", stack.start("credentials").wait() == 0)
    check("a server that is not running is not healthy", not stack.healthy("server"))
    stack.start("server")
    check("the server becomes healthy", eventually(lambda: stack.healthy("server")))
    stack.start_prometheus()
    plants = ("hall", "house", "datacenter", "lds")
    for service in ("server", *plants):
        user = stack.execute(service, "id", "-u").stdout
        check(f"{service} does not run as root", int(user) != 0)
    for plant in plants:
        stack.start(plant)
    check("the plants become healthy", eventually(lambda: all(map(stack.healthy, plants))))
    refusal = as_plant(stack, "lds", "pronc sessions mode datacenter off")
    check("a plant's token is for its own session", "not for the session" in refusal)
    regrets = 'count(pronc_regret{comparator="baseline", basis="measured"}) == 4'
    check("Prometheus has every plant's regret", eventually(lambda: scraped(stack, regrets)))
    check("the plants stop cleanly", [stack.stop(plant) for plant in plants] == [0] * len(plants))
    check("a plant that has stopped is not healthy", not stack.healthy("lds"))
    taken = steps(stack, "lds")
    check("the server stops cleanly", stack.stop("server") == 0)
    stack.start("server")
    check(f"the volume keeps {taken} steps", eventually(lambda: steps(stack, "lds") == taken > 0))
    stack.stop("server")


def two_replicas(stack: Stack) -> None:
    stack.start_postgresql()
    check("PostgreSQL becomes healthy", eventually(stack.postgresql_healthy))
    replicas = ("replica-1", "replica-2")
    for replica in replicas:
        stack.start(replica)
    check("both replicas become healthy", eventually(lambda: all(map(stack.healthy, replicas))))
    stack.start_haproxy()
    plant = stack.start("replicated")
    check("a plant steps through HAProxy", eventually(lambda: stack.healthy("replicated")))
    both = 'count(pronc_session_info{session="replicated"}) == 2'
    check("each replica reports it to Prometheus", eventually(lambda: scraped(stack, both)))
    for replica in replicas:
        check(f"{replica} stops cleanly", stack.stop(replica) == 0)
        before = steps(stack, "replicated")
        going = eventually(lambda before=before: steps(stack, "replicated") > before + 10 > 10)
        check("the plant goes on without it", going and plant.poll() is None)
        stack.start(replica)
        check("it comes back", eventually(lambda replica=replica: stack.healthy(replica)))


def main() -> None:
    if "--no-build" not in sys.argv:
        images.build("server", "simulators")
    services = compose_services()
    with tempfile.TemporaryDirectory() as name, Network(services) as network:
        folder = Path(name)
        folder.chmod(0o755)  # PostgreSQL runs as another user
        try:
            stack = Stack(services, network, folder)
            one_server(stack)
            two_replicas(stack)
        except BaseException:
            for log in folder.glob("*.log"):
                print(f"--- {log.stem}", *log.read_text().splitlines()[-10:], sep="\n")
            raise
        finally:
            images.buildah("rm", "--all")


if __name__ == "__main__":
    main()
