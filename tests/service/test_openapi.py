import subprocess
import sys
from pathlib import Path


def test_schemathesis_finds_no_server_error_or_mismatch(server, detected, tmp_path):
    api = server(detected, write_key="w", max_jobs=2)
    api.get("/v1/search", params={"caption": "cat", "word": "cat"}).raise_for_status()
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--seed", "1", "--max-examples", "25", "--phases", "examples,coverage,fuzzing"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", str(api.base_url.join("/openapi.json")), *options]
    run = subprocess.run([*command, "-H", "Authorization: Bearer w"], capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, "\n".join(line[:300] for line in (run.stdout + run.stderr).splitlines())
