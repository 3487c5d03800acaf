"""Converts the greedy signatures of a SavedModel to TensorFlow Lite, with built-in ops only."""

import contextlib
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf

from tf_agents_lite.errors import UserError, import_extra
from tf_agents_lite.interface.spaces import Leaves
from tf_agents_lite.runtime import silenced
from tf_agents_lite.serving.probes import check_outputs

FILE_NAME = "model.tflite"


def convert(saved_model: Path, cases: Mapping[str, tuple[Leaves, Leaves]]) -> None:
    """`cases` gives, for each signature to keep, inputs and the live policy's outputs on them."""
    litert = import_extra("ai_edge_litert.interpreter", "tflite")
    with silenced(), contextlib.redirect_stdout(io.StringIO()):
        converter = tf.lite.TFLiteConverter.from_saved_model(str(saved_model), list(cases))
        try:
            content = converter.convert()
        except Exception as error:  # TensorFlow does not export the converter's own class.
            raise UserError(f"TensorFlow Lite cannot express this policy: {error}") from error
        interpreter = litert.Interpreter(model_content=content)
        for name, (inputs, live) in cases.items():
            arrays = {key: np.asarray(value) for key, value in inputs.items()}
            outputs = interpreter.get_signature_runner(name)(**arrays)
            check_outputs(f"The TensorFlow Lite signature {name}", outputs, live)
    (saved_model / FILE_NAME).write_bytes(content)
