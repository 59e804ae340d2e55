"""SigLIP's text tower as an ONNX graph, built straight from its weights. `packing.py` makes its inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from probe.encoders.image_text.base import TowerShape
from probe.encoders.image_text.carriers import Carriers
from probe.encoders.image_text.packing import Packing
from probe.encoders.onnx.quantising import MICROSOFT
from store.records import Floats


class _Builder:
    def __init__(self, weight: Callable[[str], Floats], shape: TowerShape, carriers: Carriers | None) -> None:
        self._weight, self._shape, self._carriers = weight, shape, carriers
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[onnx.TensorProto] = []

    def constant(self, value: np.ndarray) -> str:
        self.tensors.append(numpy_helper.from_array(np.ascontiguousarray(value), f"constant{len(self.tensors)}"))
        return str(self.tensors[-1].name)

    def node(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def reshaped(self, values: str, *shape: int) -> str:
        return self.node("Reshape", values, self.constant(np.array(shape)))

    def product(self, inputs: str, name: str) -> str:
        return self.node("MatMul", inputs, self.constant(self._weight(f"{name}.weight").T))

    def bias(self, name: str) -> str:
        return self.constant(self._weight(f"{name}.bias"))

    def linear(self, inputs: str, name: str, output: str = "") -> str:
        return self.node("Add", self.product(inputs, name), self.bias(name), output=output)

    def norm(self, inputs: str, name: str) -> str:
        scale = self.constant(self._weight(f"{name}.weight"))
        return self.node("LayerNormalization", inputs, scale, self.bias(name), epsilon=self._shape.epsilon)

    def projections(self, normed: str, name: str) -> str:
        """Queries, keys and values from one product, as a list of single heads' vectors."""
        weights, biases = (
            [self._weight(f"{name}.{part}_proj.{kind}") for part in "qkv"] for kind in ("weight", "bias")
        )
        products = self.node("MatMul", normed, self.constant(np.concatenate(weights).T))
        parts = self.node("Add", products, self.constant(np.concatenate(biases)))
        return self.reshaped(parts, -1, self._shape.width // self._shape.heads)

    def pairs(self, parts: str, number: int) -> str:
        """The keys and values of all positions: (texts, 2, heads, positions, a head's width)."""
        rows = "sources" if number else "first_sources"
        sources = self.node("Gather", parts, rows)
        if self._carriers is None:
            return sources
        maps = [self._carriers.linear_map(number, length) for length in range(len(self._carriers.computed))]
        mixings, offsets = map(np.array, zip(*maps, strict=True))
        offsets = offsets.reshape(*offsets.shape[:3], self._shape.heads, -1).swapaxes(2, 3).astype(np.float16)
        mixing, offset = (
            self.node("Gather", self.constant(each), "lengths") for each in (mixings[:, :, None], offsets)
        )
        start, axis = self.constant(np.array([0])), self.constant(np.array([-1]))
        mixing = self.node("Slice", mixing, start, self.node("Shape", rows, start=-1), axis)
        return self.node("Add", self.node("MatMul", mixing, sources), self.node("Cast", offset, to=TensorProto.FLOAT))

    def attention(self, normed: str, number: int) -> str:
        """Every text attends to all of its positions in their order, so nothing depends on the other texts."""
        parts = self.projections(normed, f"encoder.layers.{number}.self_attn")
        queries, pairs = self.reshaped(self.node("Gather", parts, "queries"), 0, 0, -1), self.pairs(parts, number)
        keys, values = (self.node("Gather", pairs, self.constant(np.array([side])), axis=1) for side in (0, 1))
        keys, values = (self.node("Squeeze", each, self.constant(np.array([1]))) for each in (keys, values))
        attended = self.node("MultiHeadAttention", queries, keys, values, num_heads=self._shape.heads, domain=MICROSOFT)
        return self.node("Gather", self.reshaped(attended, -1, self._shape.width), "attended")

    def layer(self, states: str, number: int) -> str:
        """After its attention, the last layer is computed only for the tokens that are pooled."""
        name, inputs = f"encoder.layers.{number}", states if number else self.node("Concat", states, "text", axis=0)
        attended = self.attention(self.norm(inputs, f"{name}.layer_norm1"), number)
        if number == self._shape.layers - 1:
            states, attended = (self.node("Gather", each, "last") for each in (states, attended))
        states = self.node("Add", states, self.linear(attended, f"{name}.self_attn.out_proj"))
        wide = self.product(self.norm(states, f"{name}.layer_norm2"), f"{name}.mlp.fc1")
        wide = self.node("FastGelu", wide, self.bias(f"{name}.mlp.fc1"), domain=MICROSOFT)
        return self.node("Add", states, self.linear(wide, f"{name}.mlp.fc2"))


def siglip_graph(weight: Callable[[str], Floats], shape: TowerShape, carriers: Carriers | None) -> onnx.ModelProto:
    """From the embedded tokens that are `computed`, and those of the first layer's `text`, to `pooled` and the states
    `early` and `late`."""
    graph, states = _Builder(weight, shape, carriers), ["computed"]
    for number in range(shape.layers):
        states.append(graph.layer(states[-1], number))
    graph.linear(graph.norm(states[-1], "final_layer_norm"), "head", output="pooled")
    for name, layer in zip(("early", "late"), shape.state_layers, strict=True):
        graph.node("Identity", states[layer], output=name)
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [name, shape.width]) for name in ("computed", "text")
    ]
    inputs += [helper.make_tensor_value_info(name, TensorProto.INT64, None) for name in Packing._fields]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("pooled", "early", "late")]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
    whole = helper.make_graph(graph.nodes, "siglip", inputs, outputs, graph.tensors)
    return helper.make_model(whole, opset_imports=opsets, ir_version=9)
