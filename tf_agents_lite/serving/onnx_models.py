"""Converts the greedy signatures to ONNX, and plays each back in ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tf_agents_lite.errors import UserError, import_extra
from tf_agents_lite.files import file_name
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.runtime import silenced
from tf_agents_lite.serving.probes import check_outputs
from tf_agents_lite.serving.signatures import GREEDY, STATE, Signature

OPSET = 18
_LACKING = ("Erfc", "Expm1")  # In ONNX. Keras's gelu and celu use them.


def convert(
    folder: Path, offered: Mapping[str, Signature], cases: Mapping[str, tuple[Leaves, Leaves]]
) -> None:
    """`cases` gives, for each signature to keep, inputs and the live policy's outputs on them."""
    runtime = import_extra("onnxruntime", "onnx")
    for name, (inputs, live) in cases.items():
        # ONNX has one namespace, so a state cannot come out under the name that it went in by.
        expected = {f"next_{k}" if k.startswith(STATE) else k: x for k, x in live.items()}
        try:
            with silenced():
                content = _converted(offered[name], dict(zip(live, expected, strict=True)))
                session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
            outputs = session.run(list(expected), {k: np.asarray(x) for k, x in inputs.items()})
        except UserError:
            raise
        except Exception as error:  # Neither library has a base class for its errors.
            raise UserError(f"ONNX cannot express this policy: {error}") from error
        check_outputs(
            f"The ONNX model of {name}", dict(zip(expected, outputs, strict=True)), expected
        )
        stem = "model" if name == GREEDY else file_name(name)
        (folder / f"{stem}.onnx").write_bytes(content)


def _converted(signature: Signature, output_names: Mapping[str, str]) -> bytes:
    tf2onnx = import_extra("tf2onnx", "onnx")

    @tf.function(autograph=False)
    def act(*inputs: tf.Tensor) -> dict[str, Any]:
        outputs = signature.function(dict(zip(signature.inputs, inputs, strict=True)))
        return {name: outputs[key] for key, name in output_names.items()}

    # `convert.from_function` would make an input of each constant that the policy captures.
    concrete = act.get_concrete_function(*signature.inputs.values())
    inputs = {x.name: name for x, name in zip(concrete.inputs, signature.inputs, strict=False)}
    outputs = dict(
        zip((x.name for x in concrete.outputs), sorted(output_names.values()), strict=True)
    )
    model, _ = tf2onnx.convert.from_graph_def(
        tf2onnx.tf_loader.from_function(concrete, list(inputs), list(outputs)),
        input_names=list(inputs),
        output_names=list(outputs),
        opset=OPSET,
        custom_op_handlers=dict.fromkeys(_LACKING, (_through_plain_ops, [])),
        tensors_to_rename=inputs | outputs,
    )
    return model.SerializeToString()


def _through_plain_ops(graph: Any, node: Any, *_: Any) -> None:
    """erfc(x) is 1 - erf(x), and expm1(x) is exp(x) - 1."""
    is_erfc = node.type == "Erfc"
    inner = graph.make_node("Erf" if is_erfc else "Exp", list(node.input)).output[0]
    constant = graph.make_const(f"{node.name}_one", np.ones((), np.float32)).output[0]
    one = graph.make_node("CastLike", [constant, inner]).output[0]
    node.type = "Sub"
    graph.replace_inputs(node, [one, inner] if is_erfc else [inner, one])
