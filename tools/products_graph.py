"""Writes the graph that multiplies 8-bit codes. It is shipped, since importing `onnx` would delay every search.

python -m tools.products_graph
"""

from onnx import ModelProto, TensorProto, helper

from probe.encoders.onnx.quantising import MICROSOFT
from probe.recipes.context.visual.products import GRAPH, ZERO


def products_graph() -> ModelProto:
    """`products` is the transposed (`codes` - ZERO) @ (`digits` * `steps`)."""
    kinds = {"codes": TensorProto.UINT8, "digits": TensorProto.INT8, "steps": TensorProto.FLOAT}
    nodes = [
        helper.make_node(
            "MatMulIntegerToFloat", ["codes", "digits", "one", "steps", "zero"], ["rows"], domain=MICROSOFT
        ),
        helper.make_node("Transpose", ["rows"], ["products"]),
    ]
    graph = helper.make_graph(
        nodes,
        "products",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in kinds.items()],
        [helper.make_tensor_value_info("products", TensorProto.FLOAT, None)],
        [
            helper.make_tensor("one", TensorProto.FLOAT, [], [1]),
            helper.make_tensor("zero", TensorProto.UINT8, [], [ZERO]),
        ],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


if __name__ == "__main__":
    GRAPH.write_bytes(products_graph().SerializeToString())
