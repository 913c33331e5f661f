"""Check that the `train` extra is installed, and tell the user how to install it."""

import json
import shlex
import subprocess
import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

from finguard.errors import MissingExtraError

_TRAIN_MODULES = ("accelerate", "datasets", "sentence_transformers", "torch", "transformers")


def require_train_extra(feature: str) -> None:
    """Raise `MissingExtraError` unless the `train` extra is installed. Imports none of its modules.

    Args:
        feature: What needs the extra, as the subject of a sentence, such as "Fine-tuning".
    """
    if not all(map(find_spec, _TRAIN_MODULES)):
        quote = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        command = quote(_build_install_command())
        raise MissingExtraError(
            f"{feature} needs the train extra. Install it with:\n{command}",
            code="missing_extra",
            extra="train",
            command=command,
        )


def _build_install_command() -> list[str]:
    """Build the command that adds the extra with the same installer, and from the same origin.

    The origin is always explicit: FinGuard is not on PyPI, where its name could be another package.
    """
    environment = Path(sys.prefix)
    if (environment / "finguard-install.json").exists():
        return [sys.executable, str(environment.parent / "start.py"), "install", "train"]
    package = distribution("finguard")
    origin = json.loads(package.read_text("direct_url.json") or '{"url": "file:///PATH_TO_CLONE"}')
    url = origin["url"]
    if repository := origin.get("vcs_info"):
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    requirement = f"finguard[train] @ {url}"
    if (environment / "uv-receipt.toml").exists():
        return ["uv", "tool", "install", "--python", "{}.{}".format(*sys.version_info), requirement]
    if (package.read_text("INSTALLER") or "").strip() == "uv":
        return ["uv", "pip", "install", "--python", sys.executable, requirement]
    return [sys.executable, "-m", "pip", "install", requirement]
