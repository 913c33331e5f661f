"""The in-memory upload buffer."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.requests import Request

from finguard.errors import InputError
from finguard.ui.uploads import UploadBuffer


async def upload_content(upload_buffer, content):
    async def receive_body():
        return {"type": "http.request", "body": content}

    response = await upload_buffer.receive_upload(Request({"type": "http"}, receive_body))
    return json.loads(response.body)["upload_id"]


def test_upload_buffer_pops_once_and_drops_expired_upload():
    async def run_scenario():
        upload_buffer = UploadBuffer(ttl_seconds=0.01)
        popped_id = await upload_content(upload_buffer, b"content")
        abandoned_id = await upload_content(upload_buffer, b"content")
        assert upload_buffer.pop_upload(popped_id) == b"content"
        with pytest.raises(InputError, match="expired"):
            upload_buffer.pop_upload(popped_id)
        await asyncio.sleep(0.05)
        with pytest.raises(InputError, match="expired"):
            upload_buffer.pop_upload(abandoned_id)

    # Playwright occupies this thread's event loop.
    with ThreadPoolExecutor() as executor:
        executor.submit(asyncio.run, run_scenario()).result()
