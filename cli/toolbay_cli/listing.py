"""The connectors of a project, which its listing mixes with the providers that could be added."""

from toolbay.client import Client


def added_keys(client: Client) -> set[str]:
    return {each["id"] for each in client.connectors() if each["status"] != "available"}
