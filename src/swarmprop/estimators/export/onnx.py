"""A model in ONNX, in float64 throughout."""

from __future__ import annotations

import json
from itertools import count
from typing import Any

import numpy as np

from swarmprop.estimators.export.graph import IN_OTHER_TERMS, Graph, Kernel, Node
from swarmprop.estimators.export.tracing import trace
from swarmprop.estimators.storage import Saved

try:
    from onnx import TensorProto, checker, helper, numpy_helper
except ImportError:
    raise ValueError("an export to ONNX needs onnx: pip install 'swarmprop[onnx]'") from None

OPSETS, IR_VERSION = {"": 17, "ai.onnx.ml": 2}, 8
OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "**": "Pow", "negate": "Neg"}
OPERATORS |= {name: name.title() for name in ("exp", "log", "sqrt", "abs", "sin", "cos", "tanh")}


class _Writer:
    """Every value is (rows, width), or (1, width) if it is the same in all rows."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[Any] = []
        self.tensors: dict[tuple[Any, ...], Any] = {}
        self.names = (f"{prefix}{k}" for k in count())

    def op(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or next(self.names)
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def tensor(self, values: Any) -> str:
        array = np.asarray(values)
        array = array.astype(np.int64) if array.dtype.kind == "i" else array
        if (key := (array.dtype.kind, array.shape, array.tobytes())) not in self.tensors:
            self.tensors[key] = numpy_helper.from_array(array, next(self.names))
        return str(self.tensors[key].name)

    def graph(self, graph: Graph, x: str) -> str:
        names, rows = {graph.input: x}, self.op("Shape", x, end=1)
        shape = self.op("Concat", rows, self.tensor([1]), axis=0)
        for node in graph.nodes():
            if node is not graph.input:
                arguments = [names[each] for each in node.arguments]
                if node.operation in ("join", "kernel", "average"):
                    arguments = [self.op("Expand", each, shape) for each in arguments]
                names[node] = self._node(node, *arguments)
        return self.op("Expand", names[graph.output], shape)

    def _node(self, node: Node, *given: str) -> str:
        op, tensor, operation = self.op, self.tensor, node.operation
        match operation:
            case "constant":
                return tensor(node.data[None])
            case "take":
                return op("Gather", *given, tensor(node.data), axis=1)
            case "join":
                return op("Concat", *given, axis=1)
            case "affine":
                return op("Gemm", *given, *map(tensor, node.data), transB=1)
            case "sum":
                return op("ReduceSum", *given, tensor([1]))
            case "largest":
                return op("ReduceMax", *given, axes=[1])
            case "kernel":
                return self._kernel(node.data, *given)
            case "average":
                return self._average(node, *given)
            case "<" | "==":
                test = op("Less" if operation == "<" else "Equal", *given)
                return op("Cast", test, to=TensorProto.DOUBLE)
            case "isnan":
                return op("Cast", op("Not", op("Equal", *given, *given)), to=TensorProto.DOUBLE)
            case "where":
                return op("Where", op("Cast", given[0], to=TensorProto.BOOL), *given[1:])
            case "max" | "min":  # ONNX leaves open what its own do with NaN
                a, b = given
                wins = op("Greater" if operation == "max" else "Less", a, b)
                return op("Where", op("Or", wins, op("Not", op("Equal", a, a))), a, b)
            case "sign":
                return op("Where", op("Equal", *given, *given), op("Sign", *given), *given)
        if operation not in OPERATORS:
            raise ValueError(
                f"the formula has {operation}, which ONNX Runtime computes in single precision "
                "alone; export it to .c, .py or .xlsx"
            )
        return op(OPERATORS[operation], *given)

    def _kernel(self, kernel: Kernel, point: str, share: str) -> str:
        """One input at a time, so that no value is larger than rows by centres."""
        op, tensor = self.op, self.tensor
        distance = tensor([[0.0]])
        for i, column in enumerate(kernel.centres.T):
            apart = op("Sub", op("Gather", point, tensor([i]), axis=1), tensor(column))
            distance = op("Add", distance, op("Abs", apart))
        if kernel.reach is None:
            height = op("Exp", op("Neg", distance))
        else:
            left = op("Sub", tensor(1.0), op("Div", distance, tensor(kernel.reach)))
            height = op("Pow", op("Max", left, tensor(0.0)), tensor(float(kernel.power)))
        return op("Mul", share, op("Gemm", height, tensor(kernel.weights)))

    def _average(self, node: Node, x: str, when: str, otherwise: str) -> str:
        """The rows that need it are taken out, once for each draw, and put back."""
        op, tensor, (graph, table) = self.op, self.tensor, node.data
        needed = op("Cast", op("Reshape", when, tensor([-1])), to=TensorProto.BOOL)
        rows = op("Transpose", op("NonZero", needed))
        some = op("Gather", x, rows, axis=0)  # (rows, 1, width)
        shape = op("Concat", op("Shape", rows, end=1), tensor([len(table), 1]), axis=0)
        parts = (op("Expand", part, shape) for part in (some, tensor(table[None])))
        both = op("Reshape", op("Concat", *parts, axis=2), tensor([-1, graph.input.width]))
        drawn = op("Reshape", self.graph(graph, both), tensor([-1, len(table), node.width]))
        total = op("ReduceSum", drawn, tensor([1]), keepdims=0)
        return op("ScatterND", otherwise, rows, op("Div", total, tensor(float(len(table)))))


def write(saved: Saved) -> bytes:
    columns, categories = saved.encoding.columns, saved.encoding.categories
    numeric = [str(name) for name in columns if name not in categories]
    # A column of categories is an input of its own name, which no other value may then have.
    own = {name: name for name in ("X", "prediction", "label", "probabilities", "value")}
    for name in own:
        while any(column.startswith(own[name]) for column in categories):
            own[name] = f"_{own[name]}"
    if "" in categories:
        raise ValueError("ONNX cannot hold a column of categories that has no name")
    writer, info = _Writer(own["value"]), helper.make_tensor_value_info
    op, tensor = writer.op, writer.tensor
    inputs = [info(own["X"], TensorProto.DOUBLE, ["rows", len(numeric)])] * bool(numeric)
    parts = [own["X"]] * bool(numeric)
    for name, levels in categories.items():
        inputs.append(info(name, TensorProto.STRING, ["rows"]))
        keys: Any = {"keys_strings": list(levels), "values_int64s": range(len(levels))}
        codes = op("LabelEncoder", name, domain="ai.onnx.ml", default_int64=-1, **keys)
        parts.append(op("Cast", op("Reshape", codes, tensor([-1, 1])), to=TensorProto.DOUBLE))
    order = tensor([[*numeric, *categories].index(name) for name in columns])
    x = op("Gather", op("Concat", *parts, axis=1), order, axis=1)
    y, width = writer.graph(trace(saved).without(IN_OTHER_TERMS), x), len(saved.targets)

    shape: Any = ["rows"] if saved.flat else ["rows", width]
    if saved.classes is None:
        op("Reshape", y, tensor([-1, *shape[1:]]), name=own["prediction"])
        outputs = [info(own["prediction"], TensorProto.DOUBLE, shape)]
    else:
        labels = np.array(saved.plain_classes())
        labels = labels.astype(object) if labels.dtype.kind == "U" else labels
        if saved.flat:
            op("Gather", tensor(labels), op("ArgMax", y, axis=1, keepdims=0), name=own["label"])
            kind = helper.np_dtype_to_tensor_dtype(labels.dtype)
        else:
            kind = TensorProto.INT64
            op("Cast", op("Greater", y, tensor(0.5)), name=own["label"], to=kind)
        op("Identity", y, name=own["probabilities"])
        outputs = [info(own["label"], kind, shape)]
        outputs.append(info(own["probabilities"], TensorProto.DOUBLE, ["rows", width]))

    graph = helper.make_graph(writer.nodes, "model", inputs, outputs, list(writer.tensors.values()))
    opsets = [helper.make_opsetid(*pair) for pair in OPSETS.items() if categories or not pair[0]]
    model = helper.make_model(
        graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="swarmprop"
    )
    described: dict[str, Any] = {"inputs": numeric, "outputs": saved.targets}
    described["categories"] = {name: list(levels) for name, levels in categories.items()}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in described.items()})
    checker.check_model(model)
    return bytes(model.SerializeToString())
