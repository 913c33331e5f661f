import socket

import pytest


def create_hub_environment(port, directory):
    """Return the variables of a machine with an empty Hub cache, whose Hub is on loopback."""
    return {
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HOME": str(directory),
        "HF_HUB_CACHE": str(directory / "hub"),
        "HF_HUB_OFFLINE": "0",
        "no_proxy": "127.0.0.1",
    }


@pytest.fixture
def unreachable_hub(tmp_path):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        yield create_hub_environment(closed_socket.getsockname()[1], tmp_path / "hf")
