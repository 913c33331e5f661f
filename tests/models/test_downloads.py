"""Failed and truncated model downloads."""

import os
import subprocess
import sys
import threading
from http.server import ThreadingHTTPServer

import pytest

from finguard import KnowledgeBase
from finguard.models.conversion.download import download_model
from tests.models.conftest import create_hub_environment
from tests.support.fake_hub import MODEL_NAME, HubRequestHandler
from tests.support.faqs import FAQS
from tests.support.stub_models import SMALL_ENCODER


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubRequestHandler) as server:
        directory = download_model(SMALL_ENCODER)
        paths = filter(os.path.isfile, directory.rglob("*"))
        server.files = {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
        server.failing = False
        server.environment = create_hub_environment(server.server_port, tmp_path / "hf")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run_download(hub, **environment):
    """Return the error message, if any. The Hub client reads its settings on import, so use a new process."""
    code = f"from {download_model.__module__} import download_model; download_model({MODEL_NAME!r})"
    environment = os.environ | hub.environment | environment
    process = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    return process.stderr.splitlines()[-1] if process.returncode else None


def test_download_truncated_reports_error_then_recovers(hub, tmp_path, cli_process, write):
    hub.failing = True
    assert "Cannot download the model owner/model" in run_download(hub)
    assert "run the command again" in run_download(hub, HF_HUB_OFFLINE="1")
    hub.failing = False
    assert run_download(hub) is None

    [weights_path] = tmp_path.glob("hf/hub/*/snapshots/*/model.safetensors")
    os.truncate(weights_path, 50_000_000)
    assert f"Delete the directory {weights_path.parents[2]}," in run_download(hub, HF_HUB_OFFLINE="1")
    environment = hub.environment | {
        "FINGUARD_ENCODER": MODEL_NAME,
        "FINGUARD_CACHE": str(tmp_path / "cache"),
    }
    assert cli_process("add", write("faq.csv", FAQS), "-c", "mine", **environment).code == 0
    assert weights_path.read_bytes() == hub.files["model.safetensors"]

    # Conversion records its own checksums.
    [model_directory] = tmp_path.glob("cache/models/model-*/")
    with (model_directory / "weights.bin").open("r+b") as file:
        file.write(bytes(4096))
    assert (
        f"{model_directory} is damaged" in cli_process("search", "lost card", "-c", "mine", **environment).err
    )


def test_add_with_unreachable_hub_reports_error_and_stores_nothing(
    cli_process, write, tmp_path, unreachable_hub
):
    path = write("faq.csv", FAQS)
    environment = unreachable_hub | {
        "FINGUARD_CACHE": str(tmp_path / "cache"),
        "FINGUARD_ENCODER": SMALL_ENCODER,
    }
    result = cli_process("add", path, "-c", "qa", "--json", **environment)
    assert (result.code, result.out) == (1, "")
    assert "Cannot download the model" in result.err
    assert not list(tmp_path.glob("cache/models/*/"))
    assert KnowledgeBase("qa").add(path).status == "added"


def test_add_unreachable_dataset_reports_error(cli_process, unreachable_hub):
    # Offline mode skips the client's retries.
    result = cli_process(
        "add", "hf://owner/faq", "-c", "qa", "--json", **unreachable_hub | {"HF_HUB_OFFLINE": "1"}
    )
    assert (result.code, result.out) == (1, "")
    assert "Cannot load the data" in result.err


@pytest.mark.usefixtures("built_in_home")
def test_add_with_converted_models_needs_no_hub(cli_process, write, unreachable_hub):
    assert cli_process("add", write("faq.csv", FAQS[:1]), "-c", "qa", **unreachable_hub).code == 0
