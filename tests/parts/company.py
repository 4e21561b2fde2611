"""Many users with accounts, written in bulk as they would be after their first refresh. Benchmarks use this too."""

import random
import time

from toolbay.domain.accounts import Account, Sync
from toolbay.domain.ids import new_id
from toolbay.domain.snapshots import take_snapshot
from toolbay.services.connectors import syncs
from toolbay.services.identity.keys import mint
from toolbay.storage.archive import snapshot_blob
from toolbay.storage.layout import Layout


def lacking_three(tools, user):
    """Another three for nearly every user."""
    lacked = random.Random(user).sample(range(len(tools)), 3)
    return [each for position, each in enumerate(tools) if position not in lacked]


def add_users(gateway, project_id, users, tools_of):
    """Gives their API keys. `tools_of(user)` gives {connection key: tools}, with an account for each."""
    layout, records, api_keys, stored = Layout(project_id), gateway.records, [], set()
    generations = {each.key: each.generation for each in records.values(layout.connectors)}
    for user in users:
        api_keys.append((key := mint(project_id, user, "member")).token.text)
        writes = [*key.writes]
        for connection_key, tools in tools_of(user).items():
            snapshot = take_snapshot(tools)[0]
            if snapshot.digest not in stored:
                stored.add(snapshot.digest)
                gateway.archive(project_id).put(snapshot_blob(snapshot))
            account = Account(
                new_id("acct_"), connection_key, generations[connection_key], user, "own", snapshots=(snapshot.digest,)
            )
            sync = Sync(account.id, account.key, account.generation, user, due=time.time() + 3000, at=time.time())
            writes += [layout.account_of(sync).create(account), *syncs.create(layout, sync)]
        records.commit(*writes)
    return api_keys
