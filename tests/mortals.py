"""Games in which agents die, leave or arrive late, with known answers."""

from environments import Tiny
from toys import agent, toy

from sparring.games import Discrete, Term, finish

STEPS = 8


def expedition(ends: bool = True):
    """At the first step three of the four may die. The best payoff is 3.5 a step, or 28.

    The guard's death costs the team 0.5 a step, and the martyr's adds as much. The sleeper
    comes back at the fourth step, and its absence costs 0.5 until then.
    """

    def step(world):
        for me in range(3):
            if world.steps == 1 and world.action[me].dies == 1:
                world.alive[me] = False
        if world.steps == 4:
            world.alive[2] = world.acts[2] = True
        guard, martyr, sleeper = world.alive[0], world.alive[1], world.alive[2]
        world.shared[0].points = 2.0 + 0.5 * guard + 0.5 * (not martyr) + 0.5 * sleeper
        if world.steps == STEPS and world.ends:
            finish(world, 0)

    def observe(world, me, view):
        view.x = 1.0 if world.steps == 0 else -world.steps / STEPS

    def setup(world):
        world.ends = ends

    names = ("guard", "martyr", "sleeper", "base")
    return toy(
        *(agent(name, Discrete("dies", 2)) for name in names),
        terms=[Term("points", shared=True)],
        max_steps=STEPS,
        world={"ends": bool},
        setup=setup,
        step=step,
        observe=observe,
    )


class Shifts(Tiny):
    """One agent leaves early and one comes late. Those present earn the share who name the cue.

    At best each step pays 1 to two of the three agents, so the payoff is 8 / 3.
    """

    possible_agents, length = ["early", "steady", "late"], 4

    def __init__(self, tip: float = 0.0):
        self.tip = tip

    def present(self):
        return ["early", "steady"] if self.steps < 2 else ["steady", "late"]

    def reward(self, agent, actions):
        right = sum(action == self.cue for action in actions.values()) / len(actions)
        return right + self.tip * (agent == "steady")
