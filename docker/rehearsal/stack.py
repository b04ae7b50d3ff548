"""Runs services with the commands, variables and volumes that compose.yaml gives them.

PostgreSQL, HAProxy and Prometheus are this machine's programs, in place of their images.
"""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

import yaml

from benchmarks.rig import REPOSITORY, find_program
from docker.rehearsal import images
from docker.rehearsal.network import Network

DOCKER = REPOSITORY / "docker"


def program(name: str) -> str:
    path = find_program(name)
    if path is None:
        raise SystemExit(f"{name} is not installed")
    return path


def compose_services() -> dict[str, Any]:
    command = [program("docker-compose"), "--profile=replicas", "config", "--format=json"]
    return dict(json.loads(subprocess.check_output(command, cwd=DOCKER))["services"])


class Stack:
    def __init__(self, services: dict[str, Any], network: Network, folder: Path) -> None:
        self._services = services
        self._network = network
        self._folder = folder
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        hosts = [f"--add-host={host}:{address}" for host, address in network.addresses.items()]
        targets = {spec["build"]["target"] for spec in services.values() if "build" in spec}
        self._containers = {
            target: images.buildah("from", "--pull-never", *hosts, f"pronc-{target}")
            for target in targets
        }

    def start(self, service: str) -> subprocess.Popen[bytes]:
        spec, image = self._services[service], self._image(service)
        command = (spec["entrypoint"] or image["Entrypoint"]) + (spec["command"] or image["Cmd"])
        return self._spawn(service, self._inside(service, command))

    def execute(self, service: str, *command: str) -> subprocess.CompletedProcess[str]:
        full = [*self._network.on(service), *self._inside(service, [*command])]
        return subprocess.run(full, capture_output=True, text=True, check=False)

    def healthy(self, service: str) -> bool:
        _form, *check = self._image(service)["Healthcheck"]["Test"]
        return self.execute(service, *check).returncode == 0

    def stop(self, service: str) -> int:
        """Send the image's stop signal to what it runs, and return the exit code."""
        stop_signal = signal.Signals[self._image(service).get("StopSignal", "SIGTERM")]
        for process in self._network.processes(service):
            if Path(f"/proc/{process}/comm").read_text() == "pronc\n":  # not buildah's own
                os.kill(process, stop_signal)
        return self._running[service].wait(60)

    def start_postgresql(self) -> None:
        settings, home = self._services["postgresql"]["environment"], self._folder / "postgresql"
        home.mkdir()
        shutil.chown(home, "postgres")
        user, password = settings["POSTGRES_USER"], settings["POSTGRES_PASSWORD_FILE"]
        script = f"""
            set -e
            {program("initdb")} -D data -U {user} --pwfile={self._outside("postgresql", password)}
            echo 'host all all all scram-sha-256' >data/pg_hba.conf
            echo 'CREATE DATABASE {user}' | {program("postgres")} --single -D data postgres
            exec {program("postgres")} -D data -h '*' -k ''"""
        self._spawn("postgresql", ["runuser", "-u", "postgres", "--", "sh", "-c", script], home)

    def postgresql_healthy(self) -> bool:
        _form, name, *options = self._services["postgresql"]["healthcheck"]["test"]
        command = [*self._network.on("postgresql"), program(name), *options, "--quiet"]
        return subprocess.run(command, check=False).returncode == 0

    def start_haproxy(self) -> None:
        settings = self._services["haproxy"]["environment"]
        variables = [self._resolved(f"{key}={value}") for key, value in settings.items()]
        self._spawn("haproxy", ["env", *variables, program("haproxy"), "-f", "haproxy.cfg"])

    def start_prometheus(self) -> None:
        etc = shutil.copytree(DOCKER / "prometheus", self._folder / "prometheus")
        config = yaml.safe_load((etc / "prometheus.yml").read_text())
        [job] = config["scrape_configs"]
        [replicas] = job.pop("dns_sd_configs")
        job["static_configs"][0]["targets"] += [
            f"{n}:{replicas['port']}" for n in replicas["names"]
        ]
        text, access = self._resolved(yaml.safe_dump(config)), "/access/metrics"
        (etc / "prometheus.yml").write_text(
            text.replace(access, self._outside("prometheus", access))
        )
        options = [
            option.replace("=/etc/prometheus/", "=").replace("=/prometheus", "=data")
            for option in self._services["prometheus"]["command"]
        ]
        self._spawn("prometheus", [program("prometheus"), *options], etc)

    def _spawn(
        self, service: str, command: list[str], folder: Path = DOCKER
    ) -> subprocess.Popen[bytes]:
        with (self._folder / f"{service}.log").open("a") as log:
            self._running[service] = subprocess.Popen(
                [*self._network.on(service), *command], cwd=folder, stdout=log, stderr=log
            )
        return self._running[service]

    def _container(self, service: str) -> str:
        return self._containers[self._services[service]["build"]["target"]]

    def _image(self, service: str) -> dict[str, Any]:
        return images.settings(self._container(service))

    def _inside(self, service: str, command: list[str]) -> list[str]:
        spec = self._services[service]
        options = [f"--env={key}={value}" for key, value in spec.get("environment", {}).items()]
        options += [f"--cap-drop={capability}" for capability in spec["cap_drop"]]
        for mount in spec["volumes"]:
            mode = "ro" if mount.get("read_only") else "rw"
            options.append(f"--volume={self._volume(service, mount)}:{mount['target']}:{mode}")
        container = self._container(service)
        return [*images.BUILDAH, "run", "--isolation=chroot", *options, container, "--", *command]

    def _volume(self, service: str, mount: dict[str, Any]) -> Path:
        """As with Docker, a new volume takes the owner of the image's folder."""
        volume: Path = self._folder / "volumes" / mount["source"]
        if not volume.exists():
            volume.mkdir(parents=True)
            root = images.buildah("mount", self._container(service))
            covered = Path(root + mount["target"]).stat()
            os.chown(volume, covered.st_uid, covered.st_gid)
        return volume

    def _outside(self, service: str, path: str) -> str:
        """Return where a path in one of a service's volumes really is."""
        [mount] = [m for m in self._services[service]["volumes"] if path.startswith(m["target"])]
        return f"{self._volume(service, mount)}{path.removeprefix(mount['target'])}"

    def _resolved(self, text: str) -> str:
        """There is no DNS server, so this machine's programs are given addresses."""
        for host, address in self._network.addresses.items():
            text = text.replace(f"{host}:", f"{address}:")
        return text
