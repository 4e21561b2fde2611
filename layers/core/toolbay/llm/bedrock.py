"""A model on Amazon Bedrock, through the Converse API."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from toolbay.llm.chat import ANSWER_SECONDS, ANSWER_TOKENS, ChatError, Throttled, Turn, Unusable

_CONFIG = Config(connect_timeout=10, read_timeout=ANSWER_SECONDS, retries={"total_max_attempts": 1})
_WRONG_ID = "Check TOOLBAY_LLM_MODEL. Many models need an inference profile's id, which begins as in `us.` or `eu.`."
_MENDS = {
    "AccessDeniedException": "Allow bedrock:InvokeModel on this model, and check that the account may use it.",
    "ResourceNotFoundException": _WRONG_ID,
    "ValidationException": _WRONG_ID,
}


class BedrockChat:
    def __init__(self, model: str) -> None:
        self._model = model

    def answer(self, instructions: str, turns: Sequence[Turn]) -> str:
        try:
            answer = self._client.converse(
                modelId=self._model,
                system=[{"text": instructions}],
                messages=[{"role": role, "content": [{"text": text}]} for role, text in turns],
                inferenceConfig={"maxTokens": ANSWER_TOKENS},
            )
        except ClientError as error:
            raise _translated(error.response.get("Error", {}).get("Code", "")) from None
        except BotoCoreError as error:
            raise ChatError(
                f"Bedrock could not be asked ({type(error).__name__}). Check the AWS credentials and Region, "
                "or set TOOLBAY_LLM_URL for a model that runs elsewhere."
            ) from None
        blocks = answer.get("output", {}).get("message", {}).get("content", ())
        return "".join(block.get("text", "") for block in blocks)  # a block of reasoning has no `text`

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @cached_property
    def _client(self) -> Any:
        return boto3.Session().client("bedrock-runtime", config=_CONFIG)


def _translated(code: str) -> ChatError:
    if code == "ThrottlingException":
        return Throttled()
    kind = Unusable if code == "ValidationException" else ChatError
    return kind(f"Bedrock answered {code}. {_MENDS.get(code, '')}".strip())
