import subprocess
import sys


def test_killed_writers_lose_nothing_and_a_rerun_finishes():
    run = subprocess.run([sys.executable, "-m", "benchmarks.crashes", "--kills", "8"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    heading, _, kills = (line.replace("|", " ").split()[1:] for line in run.stdout.splitlines()[:3])
    assert dict(zip(heading, kills, strict=True)) == {
        **dict.fromkeys(["index", "train", "upgrade", "teach", "move", "remove"], "1"),
        "upload": "2",
    }
