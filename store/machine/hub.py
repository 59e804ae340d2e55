"""Finding a pretrained model's files: in a folder, in the Hugging Face cache, or else on the hub."""

import hashlib
import json
from pathlib import Path

from safetensors import SafetensorError, safe_open

from store.errors import UnavailableError
from store.files import sha256

# A hub's main branch can move, and stored features and shipped probes belong to exact weights.
PINNED = {
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
}
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # In order of preference.
_TOKENIZERS = ("tokenizer.json", "vocab.json", "vocab.txt", "*.model")
_SECONDS_FOR_AN_ANSWER = 10


def model_folder(name: str, revision: str | None = None, reads_text: bool = True) -> Path:
    """The folder with a model's configuration, tokenizer and weights. A cached model costs no network call."""
    if Path(name).is_dir():
        return Path(name)
    if Path(name).is_absolute() or name.startswith((".", "~")) or name.count("/") > 1:
        raise UnavailableError(f"The model '{name}' cannot be loaded: there is no such folder.")
    revision = revision or PINNED.get(name)
    try:
        cached = _cached_folder(name, revision)
        return cached if cached and _is_complete(cached, reads_text) else _download(name, revision, cached)
    except Exception as error:  # The hub's client raises its HTTP library's errors too, which vary with its version.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UnavailableError(
            f"The model '{name}' cannot be loaded: it is not in the cache, and the hub does not supply it ({cause}). "
            "Check the name and the connection, or pass a folder that holds the model."
        ) from error


def revision_of(name: str, folder: Path) -> str:
    """The hub's commit or, for a folder, the digest of its weights, so that the folder may move."""
    if not Path(name).is_dir():
        return folder.name
    files = sorted(file for file in folder.iterdir() if file.suffix in (".safetensors", ".bin"))
    return "sha256:" + hashlib.sha256("".join(map(sha256, files)).encode()).hexdigest()[:16]


def _cached_folder(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json", revision=revision)
    return Path(config).parent if isinstance(config, str) else None


def _is_complete(folder: Path, reads_text: bool) -> bool:
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in _TOKENIZERS)
    if any(map(_is_damaged, folder.iterdir())) or (reads_text and not has_tokenizer):
        return False
    for weights in _WEIGHTS:
        index = folder / f"{weights}.index.json"
        shards = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else [weights]
        if all((folder / shard).exists() for shard in shards):
            return True
    return False


def _is_damaged(file: Path) -> bool:
    """Cheap signs of a file that was lost or cut short. Large JSON files are only checked for their end."""
    try:
        if file.suffix == ".safetensors":
            safe_open(file, "numpy")
        elif file.suffix == ".json":
            with file.open("rb") as opened:
                opened.seek(max(file.stat().st_size - 16, 0))
                return not opened.read().rstrip().endswith((b"}", b"]"))
        return not file.exists()
    except (OSError, SafetensorError):
        return True


def _download(name: str, revision: str | None, cached: Path | None) -> Path:
    from huggingface_hub import hf_hub_download, model_info

    # This call is tried once. A download would go on retrying an unreachable hub for minutes.
    listing = model_info(name, revision=revision, timeout=_SECONDS_FOR_AN_ANSWER)
    for file in _needed([sibling.rfilename for sibling in listing.siblings or ()]):
        damaged = cached is not None and (cached / file).exists() and _is_damaged(cached / file)
        path = hf_hub_download(name, file, revision=revision, force_download=damaged)
    return Path(path).parent


def _needed(files: list[str]) -> list[str]:
    """One format's weights, listed last: once they are cached, so is the rest."""
    files = [file for file in files if "/" not in file]
    for weights in map(Path, _WEIGHTS):
        shards = [
            file for file in files if file == weights.name or Path(file).match(f"{weights.stem}-*{weights.suffix}")
        ]
        if shards:
            settings = [file for file in files if file.endswith((".json", ".txt", ".model"))]
            return settings + shards
    raise FileNotFoundError("it has no PyTorch or safetensors weights")
