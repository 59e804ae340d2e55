"""A file that says how a checkpoint's weights are renamed to BERT's."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from probe.encoders import DEFAULT_ENCODER
from store.inputs.documents import read_document


class KeyMapping(BaseModel):
    """`keys` maps the start of a weight's name to BERT's. `base` gives the tokenizer and the width of a head."""

    model_config = ConfigDict(extra="forbid")

    checkpoint: str
    keys: dict[str, str] = Field(min_length=1)
    base: str = DEFAULT_ENCODER
    grounded: bool = True


def read_mapping(path: Path) -> KeyMapping:
    """Its paths start from its own folder. A `base` that is no folder there is a hub name."""
    mapping = read_document(KeyMapping, path)
    checkpoint, base = (path.parent / Path(name).expanduser() for name in (mapping.checkpoint, mapping.base))
    paths = {"checkpoint": str(checkpoint), "base": str(base.resolve()) if base.exists() else mapping.base}
    return mapping.model_copy(update=paths)
