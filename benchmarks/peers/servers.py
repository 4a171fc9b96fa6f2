"""The serving peers. Each runs a 40-64-64-3 network on three ready-made observations.

python servers.py NAME PORT prints a line of JSON, with the method to call and a request in hex, and then serves.
"""

import asyncio
import json
import os
import sys
import time


def network():
    import torch

    torch.set_num_threads(1)
    layers = torch.nn.Linear(40, 64), torch.nn.ReLU(), torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 3)
    return torch.nn.Sequential(*layers).requires_grad_(False)


def announce(method, request):
    print(json.dumps({"method": method, "request": request.SerializeToString().hex()}), flush=True)


def announce_act():
    from redair.proto import redair_pb2 as pb

    announce("/redair.v1.AgentService/Act", pb.ActRequest(observations={"team": pb.Vector(values=[0.5] * 120)}))


class Actor:
    def __init__(self):
        import torch

        from redair.proto import redair_pb2 as pb

        self.network, self.tensor, self.pb = network(), torch.tensor, pb

    def act(self, request, context=None):
        actions = self.network(self.tensor(list(request.observations["team"].values)).view(3, 40)).flatten().tolist()
        return self.pb.ActResponse(actions={"team": self.pb.Action(vector=self.pb.Vector(values=actions))})


def empty(port):
    """The floor: grpc.aio on the same event loop as redair, answering an empty message with an empty one."""
    import grpc
    import uvloop

    async def control(requests, context):
        async for _ in requests:
            await context.write(b"")

    async def main():
        handlers = {"Control": grpc.stream_stream_rpc_method_handler(control)}
        server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("redair.v1.AgentService", handlers)])
        server.add_insecure_port(f"127.0.0.1:{port}")
        await server.start()
        await asyncio.Event().wait()

    print(json.dumps({"method": "/redair.v1.AgentService/Control", "request": ""}), flush=True)
    uvloop.run(main())


def plain(port):
    from concurrent.futures import ThreadPoolExecutor

    import grpc

    from redair.proto import redair_pb2_grpc

    announce_act()
    servicer, server = redair_pb2_grpc.AgentServiceServicer(), grpc.server(ThreadPoolExecutor(4))
    servicer.Act = Actor().act
    redair_pb2_grpc.add_AgentServiceServicer_to_server(servicer, server)
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    server.wait_for_termination()


def mlserver(port):
    import numpy as np
    import torch
    import uvloop
    from mlserver import MLModel, MLServer, ModelSettings, Settings
    from mlserver.codecs import NumpyCodec
    from mlserver.grpc.converters import ModelInferRequestConverter
    from mlserver.types import InferenceRequest, InferenceResponse

    class Model(MLModel):
        async def load(self):
            self.network = network()
            return True

        async def predict(self, payload):
            actions = self.network(torch.from_numpy(NumpyCodec.decode_input(payload.inputs[0]))).numpy()
            return InferenceResponse(model_name=self.name, outputs=[NumpyCodec.encode_output("actions", actions)])

    globals()["Model"] = Model
    request = InferenceRequest(inputs=[NumpyCodec.encode_input("team", np.full((3, 40), 0.5, np.float32))])
    announce("/inference.GRPCInferenceService/ModelInfer", ModelInferRequestConverter.from_types(request, "team"))
    settings = Settings(
        host="127.0.0.1", grpc_port=port, http_port=0, metrics_endpoint=None, parallel_workers=0, debug=False
    )

    async def main():
        await MLServer(settings).start([ModelSettings(name="team", implementation="__main__.Model")])

    uvloop.run(main())


def ray_serve(port):
    """Throughput-optimised, and called at its replica's own port. Start it only where there is nothing but loopback."""
    os.environ |= {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_SERVE_THROUGHPUT_OPTIMIZED": "1",
        "RAY_SERVE_DIRECT_INGRESS_MIN_GRPC_PORT": str(port),
        "RAY_SERVE_DIRECT_INGRESS_MAX_GRPC_PORT": str(port + 1),
    }
    import ray
    from ray import serve

    @serve.deployment(max_ongoing_requests=100, logging_config={"enable_access_log": False})
    class Team(Actor):
        async def Act(self, request):
            return self.act(request)

    announce_act()
    ray.init(include_dashboard=False, log_to_driver=False, _node_ip_address="127.0.0.1")
    serve.start(
        grpc_options={
            "port": 9000,
            "grpc_servicer_functions": ["redair.proto.redair_pb2_grpc.add_AgentServiceServicer_to_server"],
        }
    )
    serve.run(Team.bind())
    time.sleep(3600)


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))
