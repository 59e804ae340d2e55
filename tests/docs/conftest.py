from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def pages():
    """The text of each page of the manual, by its file."""
    files = [ROOT / "README.md", ROOT / "probe/shipped/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    return {file: file.read_text(encoding="utf-8") for file in files}
