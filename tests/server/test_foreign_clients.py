"""A client needs nothing of ours but the `.proto` files, or not even those."""

import json
import re
import subprocess
import sys

from benchmarks.rig import REPOSITORY

PLANT = """
import queue, sys, grpc
from pronc_api.v1 import control_pb2 as pb, control_pb2_grpc
assert pb.__file__.startswith(sys.argv[3])
requests = queue.SimpleQueue()
channel = grpc.insecure_channel(sys.argv[1])
responses = control_pb2_grpc.ControlServiceStub(channel).Control(iter(requests.get, None))
config = {
    "inputs": [{"name": "u", "low": -1, "high": 1, "safe": {"number_value": 0}}],
    "outputs": [{"name": "y"}],
}
requests.put(pb.ControlRequest(open={"session": sys.argv[2], "config": config}))
assert next(responses).opened.created
y, cost = 0.0, None
for _ in range(600):
    step = pb.Step(session=sys.argv[2], y=[y], cost=cost)
    requests.put(pb.ControlRequest(steps=pb.Steps(steps=[step])))
    [u] = next(responses).outcomes.outcomes[0].action.u
    y, cost = 0.5 * y + u, (y - 1) ** 2
print(y)
"""


def test_a_client_generated_from_the_proto_files_drives_a_session(shared_server, tmp_path, name):
    files = map(str, REPOSITORY.glob("proto/pronc_api/v1/*.proto"))
    outputs = [f"--python_out={tmp_path}", f"--grpc_python_out={tmp_path}"]
    generate = [sys.executable, "-m", "grpc_tools.protoc", f"-I{REPOSITORY / 'proto'}"]
    subprocess.run([*generate, *outputs, *files], check=True)
    (tmp_path / "pronc_api/__init__.py").touch()
    (tmp_path / "plant.py").write_text(PLANT)
    plant = [sys.executable, tmp_path / "plant.py", shared_server.address, name, tmp_path]
    assert abs(float(subprocess.check_output(plant)) - 1) < 0.2


def test_the_manuals_grpcurl_example_drives_a_session(shared_server, program):
    manual = (REPOSITORY / "docs/protocol.md").read_text()
    script = re.search(r"```sh\n(grpcurl .*?)```", manual, re.DOTALL)[1]
    script = script.replace("grpcurl", program("grpcurl"))
    script = script.replace("127.0.0.1:50051", shared_server.address)
    output = subprocess.check_output(script, shell=True, text=True)
    opened, *steps, left = map(json.loads, re.findall(r"^\{.*?^\}", output, re.DOTALL | re.M))
    assert opened["opened"]["created"]
    actions = [step["outcomes"]["outcomes"][0]["action"] for step in steps]
    assert [(a.get("step", "0"), 0 <= a["u"][0] <= 100) for a in actions] == [
        ("0", True),
        ("1", True),
    ]
    assert left["done"] == {"in_force": {"mode": "MODE_LEARNING"}}
