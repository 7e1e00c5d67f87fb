"""An outside game that is too large to train on."""

import numpy as np
from environments import Tiny
from gymnasium import spaces

IMAGE = spaces.Box(0, 255, (200, 200, 3), np.uint8)


class Gallery(Tiny):
    possible_agents = [f"viewer_{i}" for i in range(12)]  # noqa: RUF012

    def observation_space(self, agent):
        return IMAGE

    def see(self, agent):
        return np.zeros(IMAGE.shape, np.uint8)
