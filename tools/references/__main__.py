from pathlib import Path

from tools.references import command_line, python_names

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
PAGES = {"command-line.md": command_line.page, "python.md": python_names.page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (FOLDER / name).write_text(page(), encoding="utf-8")
