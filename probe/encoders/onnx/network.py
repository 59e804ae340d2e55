"""Any Hugging Face text model, exported from PyTorch."""

import logging
from functools import partial
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from probe.encoders.onnx.sessions import CHECK_TEXTS, MIN_COSINE, Metadata, load_converted, start_session
from probe.encoders.transformer import TextNetwork, padded_batches
from probe.encoders.windows import MentionTokenizer
from probe.text.mentions import Mention
from store.files import write_atomically
from store.machine.hub import model_folder
from store.records import Floats, Ids
from store.vectors import cosines

log = logging.getLogger("wordpatch")


class _NotExportedError(Exception):
    pass


class OnnxNetwork:
    def __init__(self, model: bytes | Path, tokenizer: Tokenizer, metadata: Metadata) -> None:
        self._session, self.tokenizer = start_session(model), tokenizer
        self.width: int = metadata["width"]
        self.max_tokens: int = metadata["longest"]
        self.grounded: bool = metadata["grounded"]

    def __call__(self, ids: Ids, mask: Ids) -> tuple[Floats, Floats]:
        early, last = self._session.run(None, {"ids": ids, "mask": mask})
        return early, last


def load(name: str, layers: int | None) -> OnnxNetwork | None:
    """None for a model that has no ONNX form close enough to the original."""
    try:
        return load_converted(model_folder(name), (name, layers), partial(_convert, name, layers), _open)
    except _NotExportedError as error:
        log.warning("%s will run in PyTorch, since it cannot be exported to ONNX: %s", name, error)
        return None


def _open(folder: Path, metadata: Metadata) -> OnnxNetwork:
    return OnnxNetwork(folder / "model.onnx", Tokenizer.from_file(str(folder / "tokenizer.json")), metadata)


def _convert(name: str, layers: int | None, folder: Path) -> Metadata:
    from probe.encoders.onnx.export import export
    from probe.encoders.onnx.quantising import candidate_forms
    from probe.encoders.torch_network import TorchNetwork

    reference = TorchNetwork.load(name, layers=layers)
    metadata = {"name": name, "width": reference.width, "longest": reference.max_tokens, "grounded": reference.grounded}
    write_atomically(folder / "tokenizer.json", reference.tokenizer.to_str().encode())
    try:
        for form, model in candidate_forms(export(reference.module)):
            if _agreement(OnnxNetwork(model, reference.tokenizer, metadata), reference) >= MIN_COSINE:
                write_atomically(folder / "model.onnx", model)
                return metadata | {"form": form}
    except OSError:
        raise
    except Exception as error:  # The exporter and the runtime raise many kinds, and PyTorch can run any model.
        raise _NotExportedError(error) from error
    raise _NotExportedError("its results differ from the original's")


def _agreement(network: TextNetwork, reference: TextNetwork) -> float:
    """The mean cosine of their last layers."""
    windows = MentionTokenizer(reference.tokenizer, reference.max_tokens)
    batches = padded_batches([windows.around(Mention.alone(text), clip=True).ids for text in CHECK_TEXTS])
    found = [cosines(network(ids, mask)[1][mask == 1], reference(ids, mask)[1][mask == 1]) for _, ids, mask in batches]
    return float(np.concatenate(found).mean())
