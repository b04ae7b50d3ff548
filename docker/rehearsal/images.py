"""The Dockerfile's images, built by buildah on a Debian root made here, with nothing pulled."""

import json
import ssl
import subprocess
from typing import Any

from benchmarks.rig import REPOSITORY

TOOLS = REPOSITORY / ".tools"
BUILDAH = ["buildah", "--storage-driver=vfs", f"--root={TOOLS / 'images'}"]
BASE = "pronc-base"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def buildah(*arguments: str) -> str:
    return subprocess.check_output([*BUILDAH, *arguments], text=True).strip()


def build(*targets: str) -> None:
    root = TOOLS / "base-root"
    if not root.exists():
        packages = "--include=python3,python3-venv,ca-certificates"
        subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", root], check=True)
    scratch = buildah("from", "scratch")
    buildah("copy", scratch, str(root), "/")
    buildah("commit", "--quiet", "--rm", scratch, BASE)
    # pip must trust what this machine trusts, in case a proxy stands before the package index.
    trusted = ssl.get_default_verify_paths().cafile or CERTIFICATES
    command = [*BUILDAH, "bud", "--isolation=chroot", "--pull-never", "--format=docker"]
    command += [f"--build-arg=BASE={BASE}", f"--volume={trusted}:{CERTIFICATES}:ro"]
    for target in targets:
        options = ["--file=docker/Dockerfile", f"--target={target}", f"--tag=pronc-{target}", "."]
        subprocess.run([*command, *options], cwd=REPOSITORY, check=True)


def settings(container: str) -> dict[str, Any]:
    """Return what a container's image declares: its entry point, health check and so on."""
    return dict(json.loads(buildah("inspect", container))["Docker"]["config"])
