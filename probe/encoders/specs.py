"""From an encoder's spec, such as `static:glove.txt` or a hub name, to the encoder."""

from pathlib import Path
from pkgutil import resolve_name

from probe.encoders.base import Encoder
from probe.encoders.branches.key_mapping import read_mapping
from probe.encoders.transformer import TransformerEncoder
from store.errors import NotFoundError
from store.machine.cpu_fallback import load_with_cpu_fallback

# Each loader takes what follows the colon, the device and `half`. They are imported only when used.
LOADERS = {
    "static": "probe.encoders.lookup.static:load_static",
    "precomputed": "probe.encoders.lookup.precomputed:load_precomputed",
    "lxmert": "probe.encoders.branches.lxmert:load_lxmert",
    "vilbert": "probe.encoders.branches.mapped:load_vilbert",
    "vl-bert": "probe.encoders.branches.mapped:load_vl_bert",
    "mapped": "probe.encoders.branches.mapped:load_mapped",
}
_FROM_THE_HUB = ("", "lxmert")


def parse_spec(spec: str) -> tuple[str, str]:
    """The kind, which is empty for a Hugging Face model, and the name or path."""
    kind, _, source = spec.partition(":")
    return (kind.lower(), source) if source and kind.lower() in LOADERS else ("", spec)


def load_spec(spec: str, device: str = "cpu", half: bool = False) -> Encoder:
    kind, source = parse_spec(spec)
    if not kind:
        return load_model(source, device, half)
    encoder: Encoder = load_with_cpu_fallback(device, lambda at: resolve_name(LOADERS[kind])(source, at, half))
    return encoder


def load_model(name: str, device: str = "cpu", half: bool = False, layers: int | None = None) -> TransformerEncoder:
    """A Hugging Face model, by hub name or folder. `layers` keeps only that many of the lowest."""
    from probe.encoders.branches.siglip import is_siglip, load_siglip
    from probe.encoders.torch_network import TorchNetwork

    if is_siglip(name):
        return load_with_cpu_fallback(device, lambda at: load_siglip(name, at, half, layers))
    return TransformerEncoder(
        name, load_with_cpu_fallback(device, lambda at: TorchNetwork.load(name, at, half, layers))
    )


def anchored(spec: str, folder: Path) -> str:
    """The spec with its path taken from `folder`. A hub name stays as it is."""
    kind, source = parse_spec(spec)
    path = folder / Path(source).expanduser()
    if kind in _FROM_THE_HUB and not path.exists():
        return spec
    return f"{kind}:{path.resolve()}" if kind else str(path.resolve())


def require_source(spec: str) -> None:
    """Raises if the spec names a file that is missing, so that a study fails before its long steps."""
    kind, source = parse_spec(spec)
    if kind not in _FROM_THE_HUB and not source_files(spec):
        raise NotFoundError(f"There is no file at {source}, which the encoder '{spec}' names.")
    if not kind and ":" in source and not Path(source).exists():
        raise NotFoundError(f"'{spec}' is no model, and the kinds of encoder are {', '.join(LOADERS)}.")


def source_files(spec: str) -> list[Path]:
    """The local files that decide an encoder's output."""
    kind, source = parse_spec(spec)
    path = Path(source)
    if kind == "mapped":
        return [path, *source_files(read_mapping(path).checkpoint)]
    return [file for file in (sorted(path.iterdir()) if path.is_dir() else [path]) if file.is_file()]
