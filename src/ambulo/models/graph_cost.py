"""What one call of an ONNX graph with fixed shapes costs."""

from collections import Counter
from math import prod
from typing import TypedDict

import numpy as np
import onnx

from ambulo.models.graph import session


class GraphCost(TypedDict):
    """What a device needs in order to run a graph."""

    state_floats: int
    weight_bytes: int
    working_bytes: int
    multiply_adds_per_call: int
    operators: dict[str, int]
    """How often each kind of ONNX operator occurs."""


def _multiply_adds(node: onnx.NodeProto, shapes: dict[str, tuple[int, ...]]) -> int:
    if node.op_type == "Conv":
        return prod(shapes[node.output[0]]) * prod(shapes[node.input[1]][1:])
    if node.op_type == "MatMul":
        return prod(shapes[node.output[0]]) * shapes[node.input[0]][-1]
    if node.op_type == "Gemm":
        return shapes[node.output[0]][0] * prod(shapes[node.input[1]])
    if node.op_type == "GRU":
        return prod(shapes[node.input[0]][:2]) * sum(prod(shapes[name]) for name in node.input[1:3])
    return 0


def cost_of(graph: bytes) -> GraphCost:
    """Sizes are those of a real run. Working memory is the most that is live at once, with no buffer shared."""
    model = onnx.load_from_string(graph)
    nodes, results = model.graph.node, [output.name for output in model.graph.output]
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    made = [name for node in nodes for name in node.output if name and name not in results]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in made)
    watched = session(model.SerializeToString())
    values = {given.name: np.ones(given.shape, np.float32) for given in watched.get_inputs()}
    live = set(values)
    values |= dict(zip([*results, *made], watched.run([*results, *made], values)))
    shapes = {name: value.shape for name, value in (weights | values).items()}
    last_use = {name: number for number, node in enumerate(nodes) for name in node.input}
    peak_bytes = 0
    for number, node in enumerate(nodes):
        live |= set(filter(None, node.output))
        peak_bytes = max(peak_bytes, sum(values[name].nbytes for name in live))
        live = {name for name in live if last_use.get(name, -1) > number or name in results}
    return {
        "state_floats": values["state"].size,
        "weight_bytes": sum(weight.nbytes for weight in weights.values()),
        "working_bytes": peak_bytes,
        "multiply_adds_per_call": sum(_multiply_adds(node, shapes) for node in nodes),
        "operators": dict(sorted(Counter(node.op_type for node in nodes).items())),
    }
