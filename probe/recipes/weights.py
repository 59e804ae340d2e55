"""Typed groups of a probe's weights."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from store.records import Floats

Tensors = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Weights:
    """Each field is one tensor, and is saved under the field's name. One that is None is not saved."""

    @classmethod
    def load(cls, tensors: Mapping[str, Floats]) -> Self:
        return cls(**{field.name: tensors[field.name] for field in fields(cls) if field.name in tensors})

    @classmethod
    def load_if_saved(cls, tensors: Mapping[str, Floats]) -> Self | None:
        return cls.load(tensors) if fields(cls)[0].name in tensors else None


def tensors_of(*groups: Weights | None) -> Tensors:
    named = ((field.name, getattr(group, field.name)) for group in groups if group for field in fields(group))
    return {name: tensor for name, tensor in named if tensor is not None}
