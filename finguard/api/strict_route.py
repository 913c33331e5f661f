"""A route class that rejects the request parts that FastAPI would silently ignore."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Coroutine, Iterable
from typing import Any, override

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response

from finguard.api.http_errors import RequestError

_MAX_NAME_CHARACTERS = 100


class StrictRoute(APIRoute):
    """Reject unknown or repeated query parameters, repeated JSON keys, and a body that is not read."""

    @override
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_request = super().get_route_handler()
        parameter_names = [parameter.alias for parameter in self.dependant.query_params]
        reads_body = self.body_field is not None or "requestBody" in (self.openapi_extra or {})

        async def check_and_handle_request(request: Request) -> Response:
            request = _StrictJsonRequest(request.scope, request.receive)
            _check_query_parameters(request, parameter_names)
            if not reads_body and await request.body():
                raise RequestError(
                    422, f"This {request.method} request takes no body.", code="unexpected_body"
                )
            return await handle_request(request)

        return check_and_handle_request


class _StrictJsonRequest(Request):
    @override
    async def json(self) -> Any:
        return json.loads(await self.body(), object_pairs_hook=_build_json_object)


def _build_json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    json_object = dict(pairs)
    if len(json_object) < len(pairs):
        _reject_repeated_names((key for key, _ in pairs), "JSON key")
    return json_object


def _check_query_parameters(request: Request, allowed_names: Collection[str]) -> None:
    names = [name for name, _ in request.query_params.multi_items()]
    for name in names:
        if name not in allowed_names:
            raise RequestError(
                422,
                f"Unknown query parameter {name[:_MAX_NAME_CHARACTERS]!r}. "
                f"This request takes {', '.join(allowed_names) or 'no query parameters'}.",
                code="unknown_parameter",
                parameter=name,
            )
    _reject_repeated_names(names, "query parameter")


def _reject_repeated_names(names: Iterable[str], kind: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise RequestError(
                422,
                f"The {kind} {name[:_MAX_NAME_CHARACTERS]!r} occurs {count} times. Send it once.",
                code="repeated_parameter",
                parameter=name,
            )
