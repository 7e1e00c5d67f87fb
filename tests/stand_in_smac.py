"""A stand-in for SMAC's StarCraft2Env: the same methods, types and habits, and a tiny battle."""

import numpy as np

OPEN = []


class StandIn:
    """Each step, an agent that picks the action it is shown hits. Six hits win; four steps draw."""

    def __init__(self, fault=""):
        self.fault, self.rng = fault, np.random.default_rng(len(OPEN))
        self.episodes = self.launches = 0
        OPEN.append(self)

    def get_env_info(self):
        sizes = {"n_agents": 2, "n_actions": 4, "obs_shape": 3, "state_shape": 7}
        return sizes if self.fault == "info" else {**sizes, "episode_limit": 4}

    def reset(self):
        self.launches += self.episodes == 0  # Each adds to the total that scales the rewards.
        self.hits = self.steps = 0
        self.cues = self.rng.integers(3, size=2)
        return self.get_obs(), self.get_state()

    def step(self, actions):
        assert self.hits < 6, "The battle is over."
        assert self.steps < 4, "The time is up."
        assert all(legal[a] for legal, a in zip(self.get_avail_actions(), actions, strict=True))
        if self.fault == "crash" and self.steps == 1:
            return 0, True, {}
        hits = sum(action == cue + 1 for action, cue in zip(actions, self.cues, strict=True))
        self.hits, self.steps, self.cues = (
            self.hits + hits,
            self.steps + 1,
            self.rng.integers(3, size=2),
        )
        won = self.hits >= 6
        self.episodes += won or self.steps == 4
        result = (
            hits / 2 / self.launches,
            won or self.steps == 4,
            {} if self.fault == "peace" else {"battle_won": won},
        )
        return (None, None, *result) if self.fault == "step" else result

    def get_obs(self):
        return [np.eye(3, dtype=np.float32)[cue] for cue in self.cues]

    def get_state(self):
        hits = [np.nan if self.fault == "nan" else self.hits / 6] * (1 + (self.fault == "state"))
        return np.concatenate([*self.get_obs(), hits])

    def get_avail_actions(self):
        return [[0, 1, 1, 1], [0, 1, 1, 1]]

    def close(self):
        OPEN.remove(self)


def make(fault: str = ""):
    return StandIn(fault)
