"""The table on DynamoDB: `pk` and `sk`, the record in `data`, a `version`, and `expires_at` for its time to live."""

import random
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import ClientError

from toolbay.storage.aws.clients import Clients, error_code, outages_of, unavailable
from toolbay.storage.ports import ABSENT, Add, Address, Check, Delete, Item, Put, Raced, Write

_NAME_BYTES = 1024
_KEYS_A_READ = 100
_PUTS_A_BATCH = 25
_RETRIES = 7
_PASSING_REASONS = {"TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"}

Attributes = dict[str, Any]


@dataclass(frozen=True)
class DynamoTable:
    clients: Clients
    name: str

    def get(self, addresses: Sequence[Address]) -> list[Item | None]:
        # A name may come from a caller's URL, and DynamoDB refuses to look for one that it could not hold.
        keys = [_key(address) for address in set(addresses) if 0 < len(address.name.encode()) <= _NAME_BYTES]
        raws = (raw for batch in _batches(keys, _KEYS_A_READ) for raw in self._read(batch))
        found = {Address(raw["pk"]["S"], raw["sk"]["S"]): _item(raw) for raw in raws if _is_live(raw)}
        return [found.get(address) for address in addresses]

    def query(self, partition: str, prefix: str, *, after: str | None, limit: int | None, backward: bool) -> list[Item]:
        request: Attributes = {
            "TableName": self.name,
            "ConsistentRead": True,
            "ScanIndexForward": not backward,
            "KeyConditionExpression": "pk = :pk" + (" AND begins_with(sk, :prefix)" if prefix else ""),
            "ExpressionAttributeValues": {":pk": {"S": partition}} | ({":prefix": {"S": prefix}} if prefix else {}),
        }
        # A cursor comes from the caller, and may be longer than DynamoDB allows a key to be.
        start = _key(Address(partition, after.encode()[:_NAME_BYTES].decode(errors="ignore"))) if after else None
        items: list[Item] = []
        while True:
            paging = ({"ExclusiveStartKey": start} if start else {}) | ({"Limit": limit} if limit else {})
            answer = self._call("query", **request, **paging)
            items += map(_item, filter(_is_live, answer["Items"]))
            if not (start := answer.get("LastEvaluatedKey")) or (limit and len(items) >= limit):
                return items[:limit]

    def write(self, writes: Sequence[Write]) -> None:
        if not (actions := [self._action(write) for write in writes]):
            return
        for _ in _attempts():
            try:
                # The token makes botocore's own retry safe when an answer is lost after the write was done.
                self._call("transact_write_items", TransactItems=actions, ClientRequestToken=str(uuid.uuid4()))
                return
            except ClientError as error:
                reasons = {reason.get("Code") for reason in error.response.get("CancellationReasons", ())}
                if "ConditionalCheckFailed" in reasons:
                    raise Raced from None
                if error_code(error) == "TransactionInProgressException":  # it may yet succeed, so don't send another
                    raise unavailable("DynamoDB") from error
                if not reasons & _PASSING_REASONS:
                    raise

    def append(self, puts: Sequence[Put]) -> None:
        for batch in _batches([{"PutRequest": {"Item": _attributes(put)}} for put in puts], _PUTS_A_BATCH):
            request = {self.name: batch}
            for _ in _attempts():
                if not (request := self._call("batch_write_item", RequestItems=request).get("UnprocessedItems")):
                    break

    def _read(self, keys: list[Attributes]) -> Iterator[Attributes]:
        for _ in _attempts():
            answer = self._call("batch_get_item", RequestItems={self.name: {"Keys": keys, "ConsistentRead": True}})
            yield from answer["Responses"].get(self.name, ())
            if not (keys := answer.get("UnprocessedKeys", {}).get(self.name, {}).get("Keys")):
                return

    def _action(self, write: Write) -> Attributes:
        fields = {"TableName": self.name, **_condition(write.expect)}
        match write:
            case Put():
                return {"Put": {**fields, "Item": _attributes(write)}}
            case Delete():
                return {"Delete": {**fields, "Key": _key(write.address)}}
            case Check():
                return {"ConditionCheck": {**fields, "Key": _key(write.address)}}
            case Add():
                values = {":amount": {"N": str(write.amount)}, **fields.get("ExpressionAttributeValues", {})}
                update = {"UpdateExpression": "ADD version :amount", "ExpressionAttributeValues": values}
                return {"Update": {**fields, **update, "Key": _key(write.address)}}

    def _call(self, operation: str, **request: Any) -> Any:
        with outages_of("DynamoDB"):
            return getattr(self.clients["dynamodb"], operation)(**request)


def _attempts() -> Iterator[None]:
    """botocore retries neither transaction conflicts nor unprocessed parts of a batch."""
    yield
    for retry in range(_RETRIES):
        time.sleep(random.uniform(0, 0.01 * 2**retry))
        yield
    raise unavailable("DynamoDB")


def _batches(entries: list[Attributes], size: int) -> Iterator[list[Attributes]]:
    return (entries[start : start + size] for start in range(0, len(entries), size))


def _condition(expect: int | None) -> Attributes:
    if expect is None:
        return {}
    values = {":version": {"N": str(expect)}, ":now": {"N": str(int(time.time()))}}
    if expect == ABSENT:
        expression = "attribute_not_exists(pk) OR version = :version OR expires_at <= :now"
    else:
        expression = "version = :version AND (attribute_not_exists(expires_at) OR expires_at > :now)"
    return {"ConditionExpression": expression, "ExpressionAttributeValues": values}


def _key(address: Address) -> Attributes:
    return {"pk": {"S": address.partition}, "sk": {"S": address.name}}


def _attributes(put: Put) -> Attributes:
    expiry = {} if put.expires_at is None else {"expires_at": {"N": str(put.expires_at)}}
    return {**_key(put.address), "data": {"S": put.data}, "version": {"N": str(put.version)}, **expiry}


def _is_live(raw: Attributes) -> bool:
    """DynamoDB takes up to a few days to delete an expired item, and returns it until then."""
    return "expires_at" not in raw or int(raw["expires_at"]["N"]) > time.time()


def _item(raw: Attributes) -> Item:
    return Item(raw["sk"]["S"], raw["data"]["S"] if "data" in raw else "", int(raw["version"]["N"]))
