"""A stand-in for hok_env's HoK1v1: the same calls and shapes, and a tiny game."""

import time
from types import SimpleNamespace

import numpy as np

from sparring.games.adapters.hok import HokMatch

NONE, MOVE, ATTACK, SKILL = 1, 2, 3, 4
COUNTS = {MOVE: "111000", ATTACK: "100001", SKILL: "100111"}
LATER = {"aims": {ATTACK: "100111"}, "sweeps": {ATTACK: "100000"}}
RUNNING = []
PORTS = set()


class StandIn:
    """A hero that attacks the target it is shown hits the enemy's crystal, which takes three."""

    def __init__(self, fault, port):
        assert port not in PORTS, "The port is taken."
        PORTS.add(port)
        self.fault, self.rng = fault, np.random.default_rng(0)
        self.player_list, self.player_camp = [148, 149], {148: 2, 149: 1}

    def reset(self, camp_hero_list=None, use_common_ai=None, eval=None):
        assert self not in RUNNING, "The last game was not closed."
        assert (camp_hero_list, use_common_ai) == ({"mode": "1v1"}, [False, False])
        RUNNING.append(self)
        self.frame, self.crystals = 0, [3, 3]
        return self._states([0, 0])

    def step(self, actions):
        assert self in RUNNING
        assert time.monotonic() - self.asked_at < 30, "The core has stopped waiting."
        for action in actions:
            assert self._legal()[action[0]]
            assert action[0] != ATTACK or self._legal()[76 + 8 * ATTACK + action[5]]
        hits = [a[0] == ATTACK and a[5] == cue for a, cue in zip(actions, self.cues, strict=True)]
        self.crystals = [self.crystals[0] - hits[1], self.crystals[1] - hits[0]]
        self.frame += 3
        return self._states(hits)

    def close_game(self):
        RUNNING.remove(self)

    def _legal(self):
        targets = np.zeros((12, 8))
        targets[:, 0], targets[ATTACK] = 1, [0, 1, 1, 1, 0, 0, 0, 0]
        buttons = np.isin(range(12), (NONE, MOVE, ATTACK))
        return np.concatenate([buttons, np.ones(64 - (self.fault == "mask")), targets.ravel()])

    def _states(self, hits):
        self.cues, self.asked_at = self.rng.integers(1, 4, size=2), time.monotonic()
        counts = COUNTS | (LATER.get(self.fault, {}) if self.frame else {})
        done = min(self.crystals) <= 0 or self.frame >= 24
        organs = [SimpleNamespace(type=21, camp=1, hp=0)]
        organs += [SimpleNamespace(type=24, camp=2 - i, hp=self.crystals[i]) for i in (0, 1)]
        states = [
            {
                "observation": np.eye(453)[self.cues[i]],
                "legal_action": self._legal(),
                "sub_action_mask": {
                    button: np.array([int(c) for c in counts.get(button, "100000")])
                    for button in range(12)
                },
                "reward": (*[9.0] * 9, float(hits[i]) - float(hits[1 - i])),
                "done": done,
                "frame_no": self.frame,
                "req_pb": SimpleNamespace(organ_list=organs),
            }
            for i in (0, 1)
        ]
        lists = ([state[key] for state in states] for key in ("observation", "reward", "done"))
        return (*lists, states) if self.fault != "step" else states


def make(copy_number, fault: str = "", every_head: bool = False):
    env = StandIn(fault, 35_150 + copy_number)
    return HokMatch(env, {"mode": "1v1"}, every_head_counts=every_head)
