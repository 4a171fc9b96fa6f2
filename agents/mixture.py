"""Several policies as one file, which draws one of them for each episode (the paper's section 3.3)."""

from collections.abc import Sequence
from typing import Any

import onnx

from redair.agents.export import with_manifest
from redair.agents.manifest import INPUT, Manifest, Network
from redair.agents.runtime import Model
from redair.envs.pilot import PilotSpec
from redair.sim.errors import InputError


def mix_policies(parts: Sequence[tuple[Model, float]]) -> bytes:
    """Each part comes with its weight. The first one's mission stands for the mixture."""
    first = parts[0][0]
    merged = onnx.load_from_string(first.data)
    for field in (merged.graph.node, merged.graph.initializer, merged.graph.output, merged.graph.value_info):
        del field[:]
    networks = []
    for number, (model, weight) in enumerate(parts):
        if model.manifest.pilot is None or _essence(model.manifest.pilot) != _essence(first.manifest.pilot):
            raise InputError(f"{model.where} and {first.where} differ in mission, observer, actions or period")
        prefix = f"part{number}/"
        graph = onnx.compose.add_prefix_graph(onnx.load_from_string(model.data).graph, prefix)
        merged.graph.node.append(onnx.helper.make_node("Identity", [INPUT], [prefix + INPUT]))
        merged.graph.node.extend(graph.node)
        merged.graph.initializer.extend(graph.initializer)
        merged.graph.output.extend(graph.output)
        total = sum(each.weight for each in model.manifest.networks)
        for each in model.manifest.networks:
            share = {"output": prefix + each.output, "weight": weight * each.weight / total}
            networks.append(Network.check(share, model.where))
    summary = f"A mixture: one of {len(networks)} policies, drawn for each episode"
    manifest = Manifest(
        summary=summary, pilot=first.manifest.pilot, networks=tuple(networks), scenario=first.manifest.scenario
    )
    return with_manifest(merged.SerializeToString(), manifest)


def _essence(pilot: PilotSpec | None) -> Any:
    return pilot and (pilot.mission.name, pilot.observer, pilot.actions, pilot.decision_period_s)
