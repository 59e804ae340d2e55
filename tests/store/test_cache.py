import pytest

from store.machine.cache import cache_folder, cached


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives the cached bytes, and how often they have been made."""
    monkeypatch.setenv("WORDPATCH_CACHE", str(tmp_path / "cache"))
    made = []

    def fill(folder):
        made.append((folder / "model").write_bytes(b"weights"))

    return lambda: (cached("models/a", fill, lambda folder: (folder / "model").read_bytes()), len(made))


@pytest.mark.parametrize("name", ["model", "files.json"])
@pytest.mark.parametrize("content", [None, b"", b"weigh", b"WEIGHTS"])
def test_a_lost_or_altered_file_is_made_again(load, tmp_path, name, content):
    assert load() == load() == (b"weights", 1)
    file = tmp_path / "cache/models/a" / name
    file.unlink()
    if content is not None:
        file.write_bytes(content)
    assert load() == load() == (b"weights", 2)


def test_a_failure_is_not_cached(load):
    def fail(folder):
        (folder / "model").write_bytes(b"half")
        raise MemoryError

    with pytest.raises(MemoryError):
        cached("models/a", fail, str)
    assert load() == (b"weights", 1)


def test_a_cache_that_cannot_be_written_only_costs_time(load, tmp_path):
    (tmp_path / "cache").write_text("Permissions would not stop root.")
    assert load()[0] == b"weights"
    assert cache_folder("downloads").is_dir()
