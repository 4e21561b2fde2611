"""Watching, pausing and breaking a back end, one step at a time."""

import threading
from dataclasses import fields
from functools import partial

from toolbay.storage.ports import Backend


def tapped(backend, tap):
    """Each step goes through `tap(name, run)`. A name is a port and its method, such as "table.write"."""
    return Backend(*(_Port(getattr(backend, port.name), port.name, tap) for port in fields(Backend)))


def once_before(step, action):
    """A tap that runs `action()` just before the first step of that name."""
    waiting = [action]

    def tap(name, run):
        if name == step and waiting:
            waiting.pop()()
        return run()

    return tap


class Steps(list):
    """A tap that keeps the names of the steps."""

    def __call__(self, name, run):
        self.append(name)
        return run()


class Turns:
    """Runs threads one at a time, and lets a seed choose who goes on wherever one of them calls `pause`."""

    def __init__(self, chance):
        self._chance = chance
        self._turns = {}

    def run(self, *actors):
        failures = []

        def act(actor):
            self._turns[threading.current_thread()].acquire()
            try:
                actor()
            except BaseException as failure:
                failures.append(failure)
            finally:
                del self._turns[threading.current_thread()]
                self._hand_on()

        threads = [threading.Thread(target=act, args=(actor,), daemon=True) for actor in actors]
        self._turns = {thread: threading.Semaphore(0) for thread in threads}
        for thread in threads:
            thread.start()
        self._hand_on()
        for thread in threads:
            thread.join()
        if failures:
            raise failures[0]

    def pause(self):
        if mine := self._turns.get(threading.current_thread()):
            self._hand_on()
            mine.acquire()

    def _hand_on(self):
        if self._turns:
            self._chance.choice(list(self._turns.values())).release()


class _Port:
    def __init__(self, port, name, tap):
        self._port, self._name, self._tap = port, name, tap

    def __getattr__(self, method):
        def step(*arguments, **options):
            return self._tap(f"{self._name}.{method}", partial(getattr(self._port, method), *arguments, **options))

        return step


class ItemsRead:
    """A tap that counts the table's items that are asked for or given."""

    count = 0

    def __call__(self, name, run):
        answer = run()
        self.count += len(answer) if name in ("table.get", "table.query") else 0
        return answer
