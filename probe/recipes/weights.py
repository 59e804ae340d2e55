"""Typed groups of a probe's weights."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from store.records import Floats

Tensors = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Weights:
    """Each field is one tensor, and is saved under the field's name. One that is None is not saved.

    A `prefix` tells several groups of one class apart.
    """

    @classmethod
    def load(cls, tensors: Mapping[str, Floats], prefix: str = "") -> Self:
        return cls(**{each.name: tensors[prefix + each.name] for each in fields(cls) if prefix + each.name in tensors})

    @classmethod
    def load_if_saved(cls, tensors: Mapping[str, Floats]) -> Self | None:
        return cls.load(tensors) if fields(cls)[0].name in tensors else None

    def saved(self, prefix: str = "") -> Tensors:
        return {prefix + each.name: tensor for each in fields(self) if (tensor := getattr(self, each.name)) is not None}


def tensors_of(*groups: Weights | None) -> Tensors:
    return {name: tensor for group in groups if group for name, tensor in group.saved().items()}
