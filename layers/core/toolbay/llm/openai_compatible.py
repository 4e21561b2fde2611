"""A model behind an OpenAI-compatible `/chat/completions`. The operator chose its address, so no guard applies."""

import json
import time
from collections.abc import Callable, Sequence
from functools import cache

import httpx2

from toolbay.domain.limits import MIB
from toolbay.llm.chat import ANSWER_SECONDS, ANSWER_TOKENS, ChatError, Throttled, Turn, Unusable

_PATH = "/chat/completions"
_MENDS = {
    401: "Check TOOLBAY_LLM_API_KEY.",
    403: "Check that TOOLBAY_LLM_API_KEY may use this model.",
    404: "Check TOOLBAY_LLM_MODEL, and TOOLBAY_LLM_URL, which usually ends in /v1.",
}
_tls = cache(httpx2.create_ssl_context)  # slow to make; it trusts SSL_CERT_FILE, as connections to servers do


class OpenAiCompatibleChat:
    def __init__(self, model: str, url: str, read_api_key: Callable[[], str | None]) -> None:
        base = httpx2.URL(url)
        self._url = base.copy_with(path=base.path.rstrip("/").removesuffix(_PATH) + _PATH)
        self._model, self._api_key = model, cache(read_api_key)
        self._limit_field = "max_tokens"
        timeout = httpx2.Timeout(ANSWER_SECONDS, connect=10)
        self._http = httpx2.Client(timeout=timeout, verify=_tls(), trust_env=False)

    def answer(self, instructions: str, turns: Sequence[Turn]) -> str:
        messages = [{"role": role, "content": text} for role, text in [("system", instructions), *turns]]
        response, body = self._post(messages)
        # OpenAI's reasoning models take only the newer name, which some other servers would ignore.
        if response.status_code == 400 and b"max_completion_tokens" in body and self._limit_field == "max_tokens":
            self._limit_field = "max_completion_tokens"
            response, body = self._post(messages)
        _check_status(response)
        try:
            content = json.loads(body)["choices"][0]["message"]["content"] or ""
            return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ChatError(
                "The model's server did not answer with a chat completion. Check TOOLBAY_LLM_URL."
            ) from None

    def close(self) -> None:
        self._http.close()

    def _post(self, messages: list[dict[str, str]]) -> tuple[httpx2.Response, bytes]:
        """No temperature or response format is sent, as some model refuses each."""
        request = {"model": self._model, "messages": messages, self._limit_field: ANSWER_TOKENS}
        headers = {b"Authorization": f"Bearer {key.strip()}".encode()} if (key := self._api_key()) else {}
        deadline, body = time.monotonic() + ANSWER_SECONDS, b""
        try:
            with self._http.stream("POST", self._url, json=request, headers=headers) as response:
                for chunk in response.iter_bytes():
                    if len(body := body + chunk) > MIB or time.monotonic() > deadline:
                        raise ChatError("The model's answer did not end.")
        except httpx2.HTTPError as error:
            raise ChatError(
                f"The model's server did not answer ({type(error).__name__}). Check that it runs at TOOLBAY_LLM_URL."
            ) from None
        return response, body


def _check_status(response: httpx2.Response) -> None:
    status = response.status_code
    if status == httpx2.codes.TOO_MANY_REQUESTS:
        wait = response.headers.get("retry-after", "")
        raise Throttled(float(wait) if wait.isdecimal() else None)
    if not response.is_success:
        kind = Unusable if status in (400, 413, 422) else ChatError
        raise kind(f"The model's server answered HTTP {status}. {_MENDS.get(status, 'Its own log says why.')}")
