"""Regenerate the stubs from the .proto files: `python proto/generate.py`. With --check, fail if they are stale.

The generator is old on purpose: its stubs import on every protobuf from 4.21 on, and newer ones demand their own
version. It would downgrade protobuf, and has wheels only up to Python 3.11, so uv gives it an environment of its own.

The hashes of what it read and wrote are kept in generated.json. Checking needs only those, so it works on any Python.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = ["grpcio-tools==1.49.1", "mypy-protobuf==3.4.0", "setuptools<80"]
TOOLS_PYTHON = "3.11"

ROOT = Path(__file__).resolve().parent
FOLDER = ROOT / "gensearch_proto" / "v1"
HASHES = ROOT / "generated.json"
ENVIRONMENT = ROOT.parent / "build" / f"protoc-{hashlib.sha256(repr(TOOLS).encode()).hexdigest()[:8]}"
PROGRAMS = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin")


def generate() -> None:
    """Write the stubs beside the .proto files, and record the hashes of both."""
    _install_tools()
    protos = sorted(path.relative_to(ROOT).as_posix() for path in FOLDER.glob("*.proto"))
    protoc = [str(PROGRAMS / "python"), "-W", "ignore", "-m", "grpc_tools.protoc", "-I."]
    plugin = f"--plugin=protoc-gen-mypy={shutil.which('protoc-gen-mypy', path=PROGRAMS)}"
    outputs = ["--python_out=.", "--grpc_python_out=.", "--mypy_out=quiet:."]
    subprocess.run([*protoc, plugin, *outputs, *protos], cwd=ROOT, check=True)
    for service in FOLDER.glob("*_pb2_grpc.py"):
        service.write_text("# mypy: allow-untyped-defs\n" + service.read_text("utf-8"), "utf-8")
    HASHES.write_text(json.dumps(_hashes(FOLDER), indent=2) + "\n")


def changed_files(folder: Path = FOLDER) -> list[str]:
    """The .proto files and stubs that were edited, added or removed since the stubs were last generated."""
    recorded = json.loads(HASHES.read_text())
    present = _hashes(folder)
    return [name for name in sorted(recorded.keys() | present.keys()) if recorded.get(name) != present.get(name)]


def _hashes(folder: Path) -> dict[str, str]:
    """Files are read as text, so that line ends that git changed on Windows do not count."""
    paths = sorted([*folder.glob("*.proto"), *folder.glob("*_pb2*")])
    return {path.name: hashlib.sha256(path.read_text("utf-8").encode()).hexdigest() for path in paths}


def _install_tools() -> None:
    marker = ENVIRONMENT / "installed"
    if marker.exists():
        return
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--clear", "--python", TOOLS_PYTHON, ENVIRONMENT], check=True)
    subprocess.run([*uv, "pip", "install", "--python", ENVIRONMENT, *TOOLS], check=True)
    marker.touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the stubs are stale")
    if not parser.parse_args().check:
        generate()
        return
    changed = changed_files()
    if changed:
        sys.exit(f"{', '.join(changed)}: changed since the stubs were generated; run python proto/generate.py")


if __name__ == "__main__":
    main()
