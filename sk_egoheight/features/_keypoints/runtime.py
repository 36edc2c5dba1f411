"""Running one network under LiteRT."""

from collections.abc import Collection

import cv2
import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

# The networks miss people in the dark, so an input is amplified until this share of it reaches
# this level. More gain than the last would only amplify noise.
_BRIGHT_SHARE, _BRIGHT_LEVEL, _MOST_GAIN = 0.05, 128, 12


def without_outputs(content: bytes, names: Collection[str]) -> bytes:
    """Return a model file that lacks these outputs, and the operators that only they need."""
    model = schema.ModelT.InitFromObj(schema.Model.GetRootAs(content))
    [graph] = model.subgraphs
    graph.outputs = [at for at in graph.outputs if graph.tensors[at].name.decode() not in names]
    needed, kept = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            kept.append(operator)
            needed.update(operator.inputs)
    graph.operators, model.signatureDefs = kept[::-1], None
    builder = flatbuffers.Builder(len(content))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class Network:
    """A network with one image as its input."""

    def __init__(self, content: bytes, threads: int) -> None:
        self._interpreter = Interpreter(model_content=content, num_threads=threads)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.tensor(self._interpreter.get_input_details()[0]["index"])
        self._outputs = {
            output["name"]: self._interpreter.tensor(output["index"])
            for output in self._interpreter.get_output_details()
        }

    def run(self, pixels: np.ndarray, black: float) -> None:
        """Run on RGB `pixels`, scaled to lie between `black` and 1."""
        level = np.quantile(pixels[::8, ::8].max(axis=-1), 1 - _BRIGHT_SHARE)
        if level < _BRIGHT_LEVEL:
            pixels = cv2.convertScaleAbs(
                pixels, alpha=min(_BRIGHT_LEVEL / (level or 1), _MOST_GAIN)
            )
        np.multiply(pixels, np.float32((1 - black) / 255), out=self._input()[0])
        if black:
            self._input()[0] += black
        self._interpreter.invoke()

    def output(self, name: str) -> np.ndarray:
        """Return a view, which must be let go before the next run."""
        return self._outputs[name]()[0]
