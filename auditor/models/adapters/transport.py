"""JSON over HTTP, with a token, a rate limit and retries. No message quotes a body or header."""

import hashlib
import time
import weakref
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import httpx
from filelock import FileLock
from pydantic import (
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    ValidationError,
)
from pydantic_settings import BaseSettings
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from auditor.errors import ModelError, RowsRejectedError, UnavailableError
from auditor.files import configuration_folder
from auditor.models.adapters.served import PassingError

PREFIX = "AUDITOR_ENDPOINT_"
LONGEST_WAIT = 60.0
ADVICE = {
    401: f"; check {PREFIX}TOKEN",
    403: f"; check {PREFIX}TOKEN",
    413: f"; lower {PREFIX}BATCH",
    429: f"; lower {PREFIX}RATE",
}
PASSING = (408, 429, 500, 502, 503, 504)
REFUSING = (400, 422)
T = TypeVar("T")
_Printable = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[ -~]*$")]


class EndpointSettings(BaseSettings, env_prefix=PREFIX, env_ignore_empty=True):
    token: _Printable = Field(default="", repr=False)
    batch: PositiveInt = 1000
    timeout: FiniteFloat = Field(default=30, gt=0)
    retries: NonNegativeInt = 3
    backoff: FiniteFloat = Field(default=0.5, ge=0)
    rate: FiniteFloat | None = Field(default=None, gt=0)


def _read_settings() -> EndpointSettings:
    try:
        return EndpointSettings()
    except ValidationError as error:  # Its own message would quote the token.
        fault = error.errors()[0]
        name = PREFIX + str(fault["loc"][0]).upper()
        raise ModelError(f"{name} is not valid: {fault['msg'].lower()}.") from None


class Transport:
    def __init__(self, url: str) -> None:
        self.url = url
        self.settings = _read_settings()
        self._client = self._new_client()
        self._has_answered = False

    def _new_client(self) -> httpx.Client:
        token = self.settings.token
        client = httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else None,
            timeout=self.settings.timeout,
            limits=httpx.Limits(keepalive_expiry=1),  # gunicorn hangs up after 2 s.
            follow_redirects=False,  # Rows and the token go to the trusted URL and nowhere else.
        )
        self._close_client = weakref.finalize(self, client.close)
        return client

    def post(self, body: Any) -> Any:
        """One attempt, to be made through `retrying`."""
        response = self._send("POST", self.url, body)
        status = response.status_code
        # MLServer answers 500 when the model raises, and 404 while a model is being reloaded.
        if status in REFUSING or (status == 500 and self._has_answered):
            raise RowsRejectedError(
                f"The endpoint {self.url} rejected its input (HTTP {status}); "
                "the server's log has the reason."
            )
        if status in PASSING or (status == 404 and self._has_answered):
            raise self._passing(response)
        if not response.is_success:
            raise ModelError(self._describe(response))
        answer = self._json(response)
        self._has_answered = True
        return answer

    def get(self, url: str) -> Any:
        """None where the server does not offer it."""

        def attempt() -> Any:
            response = self._send("GET", url)
            if response.status_code in PASSING:
                raise self._passing(response)
            return self._json(response) if response.is_success else None

        return self.retrying(attempt)

    def retrying(self, attempt: Callable[..., T], *arguments: Any) -> T:
        try:
            return Retrying(
                retry=retry_if_exception_type(PassingError),
                stop=stop_after_attempt(self.settings.retries + 1),
                wait=self._pause,
                reraise=True,
            )(attempt, *arguments)
        except PassingError as error:
            raise UnavailableError(str(error)) from None

    def _pause(self, state: RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0)
        doubled = self.settings.backoff * 2.0 ** (state.attempt_number - 1)
        return min(max(asked, doubled), LONGEST_WAIT)

    def _send(self, method: str, url: str, body: Any = None) -> httpx.Response:
        if self.settings.rate:
            _wait_for_turn(self.url, self.settings.rate)
        try:
            response = self._client.request(method, url, json=body)
        except httpx.TimeoutException:
            problem = f"did not answer within {self.settings.timeout:g} s ({PREFIX}TIMEOUT)"
        except httpx.ConnectError as error:
            problem = f"cannot be reached ({error})"
        except httpx.RequestError as error:
            problem = f"broke off its answer ({type(error).__name__})"
        else:
            if response.status_code == 500:  # uvicorn hangs up just after one, without saying so.
                self._close_client()
                self._client = self._new_client()
            return response
        raise PassingError(f"The endpoint {self.url} {problem}.")

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            failure = PassingError if self._has_answered else ModelError
            raise failure(f"The endpoint {self.url} did not answer in JSON.") from None

    def _describe(self, response: httpx.Response) -> str:
        status = response.status_code
        phrase = httpx.codes.get_reason_phrase(status)
        return f"The endpoint {self.url} answered {status} {phrase}{ADVICE.get(status, '')}."

    def _passing(self, response: httpx.Response) -> PassingError:
        return PassingError(self._describe(response), response.headers.get("Retry-After", ""))


def _wait_for_turn(url: str, rate: float) -> None:
    """Space requests across all of this user's processes. A file holds the time of the last."""
    latest = configuration_folder() / "turns" / hashlib.sha256(url.encode()).hexdigest()
    try:
        latest.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(latest.with_suffix(".lock"), poll_interval=0.002):
            latest.touch()
            since = time.time() - float(latest.read_text() or 0)
            time.sleep(max(0, 1 / rate - max(0, since)))  # The clock may have been set back.
            latest.write_text(str(time.time()))
    except OSError as error:
        raise ModelError(
            f"The rate limit cannot be kept in {latest.parent} ({error.strerror}); "
            "set AUDITOR_CONFIG_DIR to a folder that only you can write to."
        ) from error
