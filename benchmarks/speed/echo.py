"""The floor: a bare grpc.aio server that reads the same requests and sends same-sized replies."""

import asyncio
import sys
from functools import cache

import grpc

from pronc_api.v1 import control_pb2 as wire
from pronc_api.v1.control_pb2_grpc import add_ControlServiceServicer_to_server
from pronc_server.workers.worker import GRPC_OPTIONS


@cache
def reply(steps: int) -> wire.ControlResponse:
    action = wire.Action(step=1000, u=[50.1, 49.9], source=1, mode=1, epoch=2**40)
    return wire.ControlResponse(outcomes={"outcomes": [{"action": action}] * steps})


class Echo:
    async def Control(self, _requests: object, context: grpc.aio.ServicerContext) -> None:
        while (request := await context.read()) is not grpc.aio.EOF:
            await context.write(reply(len(request.steps.steps)))


async def main(address: str) -> None:
    server = grpc.aio.server(options=GRPC_OPTIONS)
    add_ControlServiceServicer_to_server(Echo(), server)
    server.add_insecure_port(address)
    await server.start()
    print("listening", address, flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
