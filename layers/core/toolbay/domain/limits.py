"""The limits on what a project, a request or an answer may hold. Limits on work stand beside that work."""

KIB = 1024
MIB = 1024 * KIB

CONNECTORS_PER_PROJECT = 2_000
TOOLS_PER_PROJECT = 100_000
TOOLS_PER_MEMBER = 10_000
TOOLS_PER_SNAPSHOT = 5_000
TOOLS_PER_METADATA = 10_000
TOOL_BYTES = 256 * KIB
TOOL_NAME_CHARACTERS = 512
TOOL_DEPTH = 64
ACCOUNTS_PER_CONNECTOR = 20
TRANSITIONS_PER_CONNECTOR = 1_000
QUERY_CHARACTERS = 2_000
USER_CHARACTERS = 256
GROUP_CHARACTERS = 256
ITEMS_PER_LIST = 500  # of groups, users or patterns
PATTERN_CHARACTERS = 600  # a key, a slash and a tool's name
RULES_PER_PROJECT = 200
RULES_BYTES = 256 * KIB
RESOURCES_PER_LIST = 5_000  # also of templates, and of prompts
URI_CHARACTERS = 8_192
QUESTION_BYTES = 64 * KIB
UNFINISHED_CALLS_PER_USER = 20

REQUEST_CALL_SECONDS = 25  # a longer call could not end while API Gateway waits for it, and so goes to a worker
WORKER_CALL_SECONDS = 840  # Lambda allows 900
WAIT_SECONDS = 20  # for a stored call, in one request

REQUEST_BYTES = 2 * MIB
UNPACKED_REQUEST_BYTES = 32 * MIB
REQUEST_CONTAINERS = 2_000_000
UPSTREAM_ANSWER_BYTES = 32 * MIB
DOCUMENT_BYTES = 32 * MIB  # of an API
INLINE_RESULT_BYTES = 2 * MIB
HEADERS_BYTES = 16 * KIB
RECORD_BYTES = 350 * KIB  # DynamoDB holds 400 KB an item, keys and attribute names included
LAMBDA_ANSWER_BYTES = 6 * MIB
ENCODED_ANSWER_BYTES = LAMBDA_ANSWER_BYTES - 64 * KIB  # which leaves room for headers and the JSON-RPC envelope
