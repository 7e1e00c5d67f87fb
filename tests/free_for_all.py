"""Games of many sides whose right answers are known."""

from environments import Tiny
from gymnasium import spaces

from sparring.games import Agent, Bot, Discrete, Field, Game, Side, Term, finish, integer


def reset(world):
    for side in range(len(world.cues)):
        world.cues[side] = integer(world, 3)


def observe(world, me, view):
    view.cue[world.cues[me]] = 1.0


def step(world):
    for side in range(len(world.cues)):
        world.standing[side] = world.action[side].guess == world.cues[side]
        world.reward[side].right = world.standing[side]
    finish(world, -1)


def right(world, me, action):
    action.guess = world.cues[me]


def wrong(world, me, action):
    action.guess = (world.cues[me] + 1) % 3


def quiz(sides: int = 3, symmetric: bool = True):
    """Each is shown a cue. Those who repeat it come ahead of those who do not."""
    parts = [Field("cue", 3)], [Discrete("guess", 3)]
    return Game(
        sides=[Side(f"p{i}", [Agent(f"p{i}", *parts)]) for i in range(sides)],
        symmetric=symmetric,
        best_by="outcome",
        terms=[Term("right")],
        max_steps=1,
        world={"cues": (int, sides)},
        reset=reset,
        step=step,
        observe=observe,
        bots=[Bot("right", right), Bot("wrong", wrong)],
    )


class Bidders(Tiny):
    """Each gets its bid less the mean bid."""

    def __init__(self, count: int = 5):
        self.possible_agents = [f"bidder_{i}" for i in range(count)]

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reward(self, agent, actions):
        return actions[agent] - sum(actions.values()) / len(actions)


class Strangers(Tiny):
    """Three who each answer the cue, whatever the others do."""

    possible_agents = ["ann", "ben", "cy"]  # noqa: RUF012


class Pairs(Bidders):
    """Three teams of two, of which the one with the highest bids wins."""

    def __init__(self):
        super().__init__(6)

    def reward(self, agent, actions):
        bids = [actions[f"bidder_{i}"] + actions[f"bidder_{i + 3}"] for i in range(3)]
        return bids[int(agent[-1]) % 3] - sum(bids) / 3


class Commons(Strangers):
    """What one gives costs it 1, and pays each of the others 2."""

    def reward(self, agent, actions):
        return 2.0 * sum(actions.values()) - 3.0 * actions[agent]
