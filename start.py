"""Install FinGuard into `.venv`, then run it.

    python3 start.py [OPTION...]        serve the app; the options are those of `finguard serve`
    python3 start.py test [OPTION...]   run the tests; the options are those of pytest
    python3 start.py install [EXTRA...] only install, with extras such as `train`

Any Python can run this script. It installs uv from PyPI into `.uv`, and uv finds or downloads the
interpreter that `.python-version` names.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
UV_ENVIRONMENT = ROOT / ".uv"
INSTALL_RECORD = ENVIRONMENT / "finguard-install.json"
EXTRAS = {"dev", "train"}


def get_executable(environment: Path, name: str) -> Path:
    """Return the path of the program `name` in a virtual environment."""
    return environment / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}")


def run_module(*arguments: str) -> int:
    """Run `python -m` in `.venv`, and return the exit status."""
    return subprocess.call([get_executable(ENVIRONMENT, "python"), "-m", *arguments], cwd=ROOT)


def run_install_step(*command: object) -> None:
    """Run an installer command, and exit if it fails."""
    if subprocess.call([*map(str, command)], cwd=ROOT):
        sys.exit("The installation failed: see the message above, then run this command again.")


def install_uv() -> Path:
    """Install uv into `.uv` unless it is there, and return its path."""
    uv = get_executable(UV_ENVIRONMENT, "uv")
    if not uv.exists():
        run_install_step(sys.executable, "-m", "venv", "--clear", UV_ENVIRONMENT)
        run_install_step(get_executable(UV_ENVIRONMENT, "python"), "-m", "pip", "install", "--quiet", "uv")
    return uv


def compute_requirements_digest() -> str:
    """Hash everything that determines the content of `.venv`, the checkout's location included."""
    files = [ROOT / name for name in ("pyproject.toml", "constraints.txt", ".python-version")]
    return hashlib.sha256(b"".join([os.fsencode(ROOT), *map(Path.read_bytes, files)])).hexdigest()


def install_package(extras: set[str]) -> None:
    """Install FinGuard with `extras` and any extras installed earlier. A stale `.venv` is rebuilt."""
    try:
        record = json.loads(INSTALL_RECORD.read_bytes())
    except (OSError, ValueError):
        record = {"digest": None, "extras": []}
    digest = compute_requirements_digest()
    python = get_executable(ENVIRONMENT, "python")
    is_current = record["digest"] == digest and python.exists()
    if is_current and extras.issubset(record["extras"]):
        return
    print("Installing into .venv. This happens once.", file=sys.stderr)
    uv = install_uv()
    if not is_current:
        # The interpreter is named, because uv would otherwise prefer the one in the stale environment.
        version = (ROOT / ".python-version").read_text().strip()
        run_install_step(uv, "venv", "--quiet", "--clear", "--force", "--python", version, ENVIRONMENT)
    all_extras = sorted(extras.union(record["extras"]))
    options = ["--quiet", "--compile-bytecode", "--python", python, "--constraint", "constraints.txt"]
    run_install_step(uv, "pip", "install", *options, "--editable", f".[{','.join(all_extras)}]")
    INSTALL_RECORD.write_text(json.dumps({"digest": digest, "extras": all_extras}))


def main(arguments: list[str]) -> int:
    """Run the command in `arguments`, and return its exit status."""
    if arguments[:1] == ["install"]:
        if unknown := set(arguments[1:]) - EXTRAS:
            sys.exit(f"EXTRA must be one of {', '.join(sorted(EXTRAS))}, got {min(unknown)!r}.")
        install_package(set(arguments[1:]))
        return 0
    if arguments[:1] == ["test"]:
        install_package(EXTRAS)
        if not shutil.which("chromium"):
            run_module("playwright", "install", "chromium")  # If this fails, the browser tests report it.
        return run_module("pytest", *arguments[1:])
    install_package(set())
    return run_module("finguard", "serve", *arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
