"""Runs a task on a gateway, and asks at each gate. The messages come by reflection, so nothing is generated.

pip install grpcio grpcio-reflection
GREENLIGHT_SERVER=127.0.0.1:7433 GREENLIGHT_TOKEN=… python client.py GIT_URL "Fix the failing tests"
"""

import os
import sys
from typing import Any

import grpc
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase


def main(repo: str, task: str) -> str | None:
    """Return why the run did not succeed, if it did not."""
    # For a gateway with TLS, use grpc.secure_channel with grpc.ssl_channel_credentials().
    channel = grpc.insecure_channel(os.environ["GREENLIGHT_SERVER"])
    pool = DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
    service = pool.FindServiceByName("greenlight.v1.RunService")
    succeeded = pool.FindEnumTypeByName("greenlight.v1.RunState").values_by_name["RUN_STATE_SUCCEEDED"].number

    def call(name: str, **fields: object) -> Any:
        method = service.methods_by_name[name]
        kind: Any = channel.unary_stream if method.server_streaming else channel.unary_unary
        response = GetMessageClass(method.output_type)
        stub = kind(f"/{service.full_name}/{name}", response_deserializer=response.FromString)
        request = GetMessageClass(method.input_type)(**fields).SerializeToString()
        return stub(request, metadata=[("authorization", "Bearer " + os.environ["GREENLIGHT_TOKEN"])])

    run_id = call("CreateRun", spec={"task": task}, remote={"url": repo}).run.id
    # After UNAVAILABLE, a lasting client would watch again from the last event's cursor.
    for event in call("WatchRun", run_id=run_id):
        if event.run.HasField("approval"):
            print("\n".join(event.run.approval.text))
            answer = "Approve" if input("Approve? [y/N] ").strip() == "y" else "Reject"
            call(answer, run_id=run_id, approval_id=event.run.approval.id)
        elif event.run.state == succeeded:
            print("Done. In a clone, run: greenlight fetch", run_id)
        elif event.run.reason:
            return repr(event.run.reason)
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else "give a git URL and a task")
