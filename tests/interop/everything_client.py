"""Follows a link, fetches a prompt and has a question answered through an early Python SDK, and prints what it got."""

import asyncio
import json
import re
import sys
import urllib.request

from mcp import ClientSession
from mcp.client.streamable_http import streamablehttp_client


def answer_by_rest(url, key, call_id):
    """As the person would on the call's page."""
    body = json.dumps({"action": "accept", "content": {"name": "Ada"}}).encode()
    request = urllib.request.Request(f"{url}/v1/calls/{call_id}/answer", body, {"Authorization": f"Bearer {key}"})
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


async def main(url, key):
    async with (
        streamablehttp_client(f"{url}/mcp", {"Authorization": f"Bearer {key}"}) as (read, write, _),
        ClientSession(read, write) as client,
    ):
        await client.initialize()
        # This SDK is older than links, so it gets one as text.
        linked = await client.call_tool("everything_gzip-file-as-resource", {"name": "old.gz", "data": "data:,Hello"})
        read = await client.read_resource(re.search(r"demo://[\w/.]+", linked.content[0].text)[0])
        prompt = await client.get_prompt("everything_args-prompt", {"city": "Oslo"})
        waiting = await client.call_tool("everything_trigger-elicitation-request", {})
        answer_by_rest(url, key, call_id := waiting.meta["toolbay/callId"])
        answered = await client.call_tool("toolbay_result", {"id": call_id})
    print(
        json.dumps([read.contents[0].blob, prompt.messages[0].content.text, [each.text for each in answered.content]])
    )


asyncio.run(main(*sys.argv[1:]))
