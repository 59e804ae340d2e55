import subprocess
import sys


def test_killed_writers_lose_nothing_and_a_rerun_finishes():
    run = subprocess.run([sys.executable, "-m", "benchmarks.crashes", "--kills", "6"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    assert sum(map(int, run.stdout.split("Kills")[1].replace("|", " ").split())) == 6
