"""A game that spends its time waiting, as one does on a simulator in another program."""

import time

from mpe2 import simple_v3
from pettingzoo.utils import BaseParallelWrapper

SECONDS_PER_STEP = 0.02


class Waiting(BaseParallelWrapper):
    def step(self, actions):
        time.sleep(SECONDS_PER_STEP)
        return super().step(actions)


def make():
    return Waiting(simple_v3.parallel_env())
