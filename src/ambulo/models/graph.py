"""Runs ONNX graphs, so that inference needs no PyTorch."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ambulo.core.errors import InputError

if TYPE_CHECKING:
    import onnx

OPSET = 18
IR_VERSION = 9
GRAPH_FILE, WEIGHTS_FILE = "model.onnx", "weights.safetensors"


@lru_cache(maxsize=4)
def session(graph: bytes) -> Any:
    """As `new_session`, kept for the few graphs that ran last."""
    return new_session(graph)


def new_session(graph: bytes) -> Any:
    """An ONNX Runtime session for the graph, on one thread: the runner spreads work over cores."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Weights of 8 bits are widened once. Otherwise ONNX Runtime would round what they are multiplied with too.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no common base of their own.
        raise InputError("The model's ONNX graph is damaged. Copy or train the model again.") from error


@contextmanager
def checking_model(model_name: str) -> Iterator[None]:
    """Around a model's first use, on made-up input, so that a damaged one is not blamed on each recording."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Model {model_name} is damaged ({type(error).__name__}). Copy or train it again.") from error


def from_text(text: str, constants: Mapping[str, object]) -> "onnx.ModelProto":
    """A graph from ONNX's text syntax.

    Parameters
    ----------
    constants : mapping to array_like, of any shape
        By their names in the text. Floats become single precision, and all else 64-bit integers.
    """
    import onnx

    model = onnx.parser.parse_model(f'<ir_version: {IR_VERSION}, opset_import: ["": {OPSET}]>\n{text}')
    for name, value in constants.items():
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model
