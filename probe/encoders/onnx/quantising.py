"""Putting an ONNX model's matrix products into 8-bit integers."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper

MICROSOFT = "com.microsoft"


def candidate_forms(original: onnx.ModelProto) -> Iterator[tuple[str, bytes]]:
    """The model at each precision, fastest first. Processors without VNNI overflow on full 8-bit weights."""
    yield "int8", quantised(original, 127).SerializeToString()
    yield "int7", quantised(original, 63).SerializeToString()
    yield "float32", original.SerializeToString()


def quantised(original: onnx.ModelProto, weight_limit: int) -> onnx.ModelProto:
    """Weights get a scale for each column, and activations one for each token.

    ONNX Runtime's own quantiser has one scale for a whole batch, which is less exact and makes a query's
    answer depend on the queries that it was batched with.
    """
    model = onnx.ModelProto()
    model.CopyFrom(original)
    graph = model.graph
    weights = {tensor.name: tensor for tensor in original.graph.initializer if len(tensor.dims) == 2}
    added = {"int8.step": np.float32(1 / 127), "int8.zero": np.uint8(128), "int8.tiny": np.float32(1e-12)}
    nodes: list[onnx.NodeProto] = []
    scaled: set[str] = set()
    for node in original.graph.node:
        if node.op_type != "MatMul" or node.input[1] not in weights:
            nodes.append(node)
            continue
        (source, name), result = node.input, node.output[0]
        if source not in scaled:
            scaled.add(source)
            nodes += _quantise_tokens(source)
        if f"{name}.int8" not in added:
            matrix = numpy_helper.to_array(weights[name])
            scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / weight_limit
            added |= {f"{name}.int8": np.round(matrix / scale).astype(np.int8), f"{name}.scale": scale}
        inputs = [f"{source}.uint8", f"{name}.int8", "int8.step", f"{name}.scale", "int8.zero"]
        nodes.append(helper.make_node("MatMulIntegerToFloat", inputs, [f"{result}.unit"], domain=MICROSOFT))
        nodes.append(helper.make_node("Mul", [f"{result}.unit", f"{source}.scale"], [result]))
    used = {name for node in nodes for name in node.input}
    del graph.node[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(tensor for tensor in original.graph.initializer if tensor.name in used)
    graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in added.items())
    if MICROSOFT not in [opset.domain for opset in model.opset_import]:
        model.opset_import.append(helper.make_opsetid(MICROSOFT, 1))
    return model


def _quantise_tokens(source: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Abs", [source], [f"{source}.size"]),
        helper.make_node("ReduceMax", [f"{source}.size"], [f"{source}.largest"], axes=[-1]),
        helper.make_node("Add", [f"{source}.largest", "int8.tiny"], [f"{source}.scale"]),
        helper.make_node("Div", [source, f"{source}.scale"], [f"{source}.scaled"]),
        helper.make_node("QuantizeLinear", [f"{source}.scaled", "int8.step", "int8.zero"], [f"{source}.uint8"]),
    ]
