"""HTTP error responses. Each has a message in `error`, a stable `code`, and `fields`."""

import math
from collections.abc import Mapping
from pathlib import PureWindowsPath

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from finguard.api import schemas
from finguard.errors import FinGuardError
from finguard.text import replace_surrogates

_MAX_FIELD_CHARACTERS = 200


class RequestError(HTTPException):
    """A request that the HTTP layer rejects. FastAPI lets only an `HTTPException` out of body parsing."""

    def __init__(
        self,
        status_code: int,
        message: str,
        /,
        *,
        code: str,
        headers: Mapping[str, str] | None = None,
        **fields: object,
    ) -> None:
        super().__init__(status_code, message, headers)
        self.code = code
        self.fields = fields

    def to_response(self) -> JSONResponse:
        """Return the JSON response for this error."""
        body = _build_error_body(self.detail, self.code, self.fields)
        return JSONResponse(body.model_dump(), self.status_code, self.headers)


def serialize_error(error: FinGuardError) -> schemas.Error:
    """Convert an error to its response body, without the fields that describe the server's file system."""
    return _build_error_body(str(error), error.code, error.fields)


def _build_error_body(message: str, code: str, fields: Mapping[str, object]) -> schemas.Error:
    public_fields = {name: _to_json_value(value) for name, value in fields.items() if _is_public(value)}
    return schemas.Error(error=replace_surrogates(message), code=code, fields=public_fields)


def _is_public(value: object) -> bool:
    """Accept JSON scalars and lists of them, except absolute paths, such as that of a temporary upload."""
    match value:
        case str():
            # The Windows flavor recognizes POSIX roots too.
            return not PureWindowsPath(value[:_MAX_FIELD_CHARACTERS]).root
        case float():
            return math.isfinite(value)
        case list() | tuple():
            return all(map(_is_public, value))
        case _:
            return isinstance(value, int | None)


def _to_json_value(value: object) -> object:
    match value:
        case str():
            return replace_surrogates(value[:_MAX_FIELD_CHARACTERS])
        case list() | tuple():
            return list(map(_to_json_value, value))
        case _:
            return value
