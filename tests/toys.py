"""Tiny games whose right answers are known."""

from sparring.games import (
    Agent,
    Bot,
    Continuous,
    Discrete,
    Field,
    Game,
    Group,
    Side,
    Term,
    finish,
    integer,
    uniform,
)

PUSH = Continuous("push", 1)


def toy(*agents, rivals=(), max_steps=1, terms=None, world=None, **rules):
    sides = [Side("team", agents), *([Side("rivals", rivals)] if rivals else [])]
    rules = {"reset": nothing, "observe": see_one, **rules}
    terms = terms or [Term("points")]
    return Game(sides=sides, terms=terms, max_steps=max_steps, world=world or {}, **rules)


def agent(name="solo", *heads, sees=None):
    return Agent(name, sees or [Field("x")], heads or [PUSH])


def nothing(world):
    pass


def see_one(world, me, view):
    view.x = 1.0


def steady(max_steps=4, ends=False):
    """1 at every step."""

    def step(world):
        world.reward[0].points = 1.0
        world.finished = world.ends

    def setup(world):
        world.ends = ends

    return toy(agent(), step=step, max_steps=max_steps, world={"ends": bool}, setup=setup)


def early_leaver():
    """1 at every step, until the agent's own time runs out at step 4. The game goes on to 10."""

    def step(world):
        world.reward[0].points = 1.0 - world.timed_out[0]
        world.timed_out[0] = world.steps >= 4

    return toy(agent(), step=step, max_steps=10)


def counter(max_steps=3):
    """Shows the step number. The rival's script pushes a tenth of it."""

    def step(world):
        world.reward[0].points = world.action[1].push[0]

    def observe(world, me, view):
        view.x = world.steps

    def tenth(world, me, action):
        action.push[0] = world.steps / 10

    bots = [Bot("tenth", tenth, ("rivals",))]
    return toy(
        agent(), rivals=[agent("rival")], step=step, observe=observe, max_steps=max_steps, bots=bots
    )


def _new_target(world):
    world.target = uniform(world, -0.8, 0.8)


def _see_target(world, me, view):
    view.x = world.target


def follow(max_steps=8):
    """Push as much as a number says, which is new at each step. So does the rival's script."""

    def step(world):
        world.reward[0].points = -((world.action[0].push[0] - world.target) ** 2)
        _new_target(world)

    def opposite(world, me, action):
        action.push[0] = -world.target

    return toy(
        agent(),
        rivals=[agent("rival")],
        reset=_new_target,
        step=step,
        observe=_see_target,
        max_steps=max_steps,
        world={"target": float},
        bots=[Bot("opposite", opposite, ("rivals",))],
    )


def unequal():
    """One agent must match a number in [0, 1] x [-3, 5]; the other must pick a sign. Best: 0."""

    def step(world):
        aim = world.action[0].aim
        world.reward[0].points = -abs(aim[0] - 0.75) - abs(aim[1] - 1 - 3 * world.target) / 4
        world.reward[1].points = -1.0 * (world.action[1].sign != 2 * (world.target > 0))
        finish(world, 0)

    def observe(world, me, view):
        view.x = world.target
        view.spare[0] = 7.0

    aimer = agent("aimer", Continuous("aim", 2, low=(0, -3), high=(1, 5)))
    picker = agent("picker", Discrete("sign", 3), sees=[Field("spare", 2), Field("x")])
    return toy(
        aimer, picker, reset=_new_target, step=step, observe=observe, world={"target": float}
    )


def secret():
    """The team's reward depends on a number that only the global state shows."""

    def step(world):
        world.reward[0].points = world.target
        finish(world, 0)

    def observe_state(world, side, view):
        view.target = world.target

    return toy(
        agent(),
        reset=_new_target,
        step=step,
        world={"target": float},
        state=[Field("target")],
        observe_state=observe_state,
    )


def recall(delay=3):
    """A cue shows at the first step only. After `delay` steps, name it; a third door is barred."""

    def reset(world):
        world.cue = integer(world, 2)

    def step(world):
        if world.steps > delay:
            world.reward[0].points = 1.0 * (world.action[0].door == world.cue)
            finish(world, 0)

    def observe(world, me, view):
        view.x = 2 * world.cue - 1 if world.steps == 0 else 0

    def legal(world, me, mask):
        mask.door[2] = world.steps < delay

    return toy(
        agent("solo", Discrete("door", 3)),
        reset=reset,
        step=step,
        observe=observe,
        legal=legal,
        max_steps=delay + 1,
        world={"cue": int},
    )


WAIT, STRIKE, THROW = range(3)


def buttons():
    """Three heads. The target's mask follows the button, and the aim counts only for a throw.

    A strike may take only the cued target, and pays a half. A throw may take any other, and pays
    up to 1 at the next target along, with an aim of 0.5. An illegal action costs 100.
    """

    def reset(world):
        world.cue = integer(world, 4)

    def step(world):
        action, cue = world.action[0], world.cue
        if action.button == STRIKE:
            world.reward[0].points = 0.5 if action.target == cue else -100.0
        elif action.button == THROW:
            hit = (action.target == (cue + 1) % 4) * (1 - abs(action.aim[0] - 0.5) / 4)
            world.reward[0].points = -100.0 if action.target == cue else 0.5 + hit / 2
        finish(world, 0)

    def observe(world, me, view):
        view.cue[world.cue] = 1.0

    def legal(world, me, mask):
        for target in range(4):
            mask.target[WAIT, target] = False
            mask.target[STRIKE, target] = target == world.cue
            mask.target[THROW, target] = target != world.cue

    heads = (
        Discrete("button", 3),
        Discrete("target", 4, mask_follows_first=True, counts_for=(STRIKE, THROW)),
        Continuous("aim", 1, counts_for=(THROW,)),
    )
    hero = agent("hero", *heads, sees=[Field("cue", 4)])
    return toy(hero, reset=reset, step=step, observe=observe, legal=legal, world={"cue": int})


def sacrifice():
    """If the scout gives its life at the first step, the side gets 1 two steps later."""

    def step(world):
        if world.steps == 1 and world.action[0].move == 1:
            world.alive[0] = False
        if world.steps == 3:
            world.shared[0].points = 1.0 - world.alive[0]
            finish(world, 0)

    def observe(world, me, view):
        view.x = 1 + world.steps

    team = [agent(name, Discrete("move", 2)) for name in ("scout", "base")]
    return toy(*team, step=step, observe=observe, max_steps=3, terms=[Term("points", shared=True)])


def weakest(idle=0):
    """Name the unit with the least health, out of five. So many `idle` choices earn nothing."""

    def reset(world):
        for i in range(5):
            world.health[i] = uniform(world, 0.0, 1.0)

    def step(world):
        world.shared[0].points = world.action[0].target == world.health.argmin()
        finish(world, 0)

    def observe(world, me, view):
        view.x = 1.0
        for i in range(5):
            view.foes[i].health = world.health[i]

    sees = [Field("x"), Group("foes", 5, [Field("health")])]
    hero = agent("hero", Discrete("target", 5 + idle, points_at=("foes", *[1] * idle)), sees=sees)
    rules = {"reset": reset, "step": step, "observe": observe}
    return toy(hero, world={"health": (float, 5)}, terms=[Term("points", shared=True)], **rules)


def ragged():
    """Episodes end at random, agents fall at random, and choices are barred at random."""

    def step(world):
        world.shared[0].points = world.action[0].move - uniform(world, 0.0, 1.0)
        world.alive[1] = world.alive[1] and integer(world, 4) > 0
        world.cue = integer(world, 3)
        if integer(world, 5) == 0:
            finish(world, 0)

    def observe(world, me, view):
        view.x = world.cue + world.steps / 10
        for i in range(20):
            view.more[i] = (world.cue * i + me) % 5

    def legal(world, me, mask):
        mask.move[world.cue] = False

    seen = [Field("x"), Field("more", 20)]
    team = [Agent(name, seen, [Discrete("move", 3 + i)]) for i, name in enumerate("ab")]
    rules = {"step": step, "observe": observe, "legal": legal}
    terms = [Term("points", shared=True)]
    return toy(*team, **rules, max_steps=9, terms=terms, world={"cue": int})
