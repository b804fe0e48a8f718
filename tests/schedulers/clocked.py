"""A back end for the real loop in which each step takes a simulated, uneven time."""

import heapq

import numpy as np

from trimtab.execution.base import Call, Done
from trimtab.execution.pool import Pool
from trimtab.execution.threads import ThreadCrew


class Clock:
    """Its `open` is a back end that holds calls back until every trial waits, and then lets the earliest go."""

    def __init__(self, workers, seed=0):
        self.workers, self.now, self.busy, self.most_at_once = workers, 0.0, 0.0, 0
        self._seed = seed

    def open(self, task, link):
        self._pool = Pool(ThreadCrew(task, link.study, self.workers))
        self._held, self._computing, self._running = [], set(), 0
        return self

    def has_room(self):
        return self._running < self.workers and self._pool.has_room()

    def submit(self, job):
        self._running += 1
        self.most_at_once = max(self.most_at_once, self._running)
        self._computing.add(job.number)
        self._pool.submit(job)

    def reply(self, number, answer):
        self._computing.add(number)
        self._pool.reply(number, answer)

    def poll(self, timeout):
        if self._held and not self._computing and (self._pool.has_room() or self._running == self.workers):
            self.now, _, message = heapq.heappop(self._held)
            self._running -= isinstance(message, Done)
            return [message]
        for message in self._pool.poll(timeout):
            self._computing.remove(message.number)
            took = 0.0
            if isinstance(message, Call) and message.method == "report":
                took = np.random.default_rng([self._seed, *message.arguments[:2]]).lognormal(0, 0.5)
            self.busy += took
            heapq.heappush(self._held, (self.now + took, message.number, message))
        return []

    def close(self, hurry):
        return self._pool.close(hurry)
