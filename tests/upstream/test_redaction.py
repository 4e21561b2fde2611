from tests.parts.upstream import Upstream, text, tool
from tests.upstream.targets import TOKEN, call, known, target
from toolbay.upstream import redaction
from toolbay.upstream.redaction import Redactor


def test_only_the_latest_access_tokens_are_remembered_beside_the_accounts_own_secrets():
    redact = Redactor(target())
    for number in range(1_000):
        redact.add(f"Bearer token-{number:04}")
    assert redact(f"{TOKEN} token-0999 token-0998 token-0000") == "[redacted] [redacted] [redacted] token-0000"


def test_a_secret_is_not_looked_for_inside_a_mark():
    redact = Redactor(target(secrets={"A": "long-secret", "B": "redacted", "C": "redact"}))
    assert redact("a long-secret") == "a [redacted]"


def test_text_that_is_left_when_the_steps_run_out_is_withheld(monkeypatch):
    monkeypatch.setattr(redaction, "_MOST_STEPS", 10_000)
    said = Redactor(target())([f"Wrong key {TOKEN}"] * 100)
    assert (said[0], said[-1]) == ("Wrong key [redacted]", "[redacted]")


def test_a_token_is_redacted_also_as_a_fields_name_or_a_schemas_choice_but_a_setting_stays_in_a_tool(upstreams):
    def quoting(word):
        return {"type": "object", "required": [word], "properties": {word: {"enum": [word]}}}

    setting = "the-company-workspace"
    results = {"a": text("No.", isError=True, structuredContent=quoting(TOKEN) | {"type": f"bad {setting}"})}
    with Upstream(
        [tool("a", inputSchema=quoting(TOKEN)), tool("b", inputSchema=quoting(setting))], results=results
    ) as server:
        account = known(server, secrets={"Authorization": f"Bearer {TOKEN}", "X-Workspace": setting})
        assert [each["inputSchema"] for each in upstreams.list_tools(account).tools] == [
            quoting("[redacted]"),
            quoting(setting),
        ]
        assert call(upstreams, account).structured == quoting("[redacted]") | {"type": "bad [redacted]"}
