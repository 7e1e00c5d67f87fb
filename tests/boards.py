"""Small games that hide nothing, and whose best moves are known."""

from dataclasses import replace

from sparring.games import DRAW, Agent, Discrete, Field, Game, Side, Term, finish, integer


def game_of(names, heads, step, *, world=None, steps=1, sees=None, **rules):
    def observe(world, me, view):
        view.x = 1.0

    def reset(world):
        pass

    return Game(
        sides=[Side(name, [Agent(name, sees or [Field("x")], heads)]) for name in names],
        terms=[Term("points")],
        max_steps=steps,
        world=world or {},
        step=step,
        perfect_information=True,
        **{"observe": observe, "reset": reset, **rules},
    )


def nim(stones: int = 14, players: int = 2):
    """Take one to three, and win by taking the last. Whoever takes two or three then names a
    number, which changes nothing: it makes a second head that follows the first."""

    def setup(world):
        world.left = stones

    def reset(world):
        for me in range(1, len(world.acts)):
            world.acts[me] = False

    def step(world):
        me, count = (world.steps - 1) % len(world.acts), len(world.acts)
        world.left -= world.action[me].taken + 1
        world.acts[me], world.acts[(me + 1) % count] = False, True
        if world.left == 0:
            for other in range(count):
                world.reward[other].points = 1.0 if other == me else -1 / (count - 1)
            finish(world, me)

    def legal(world, me, mask):
        for taken in range(3):
            mask.taken[taken] = taken < world.left
            mask.number[taken, taken % 2] = False

    def observe(world, me, view):
        view.left[world.left] = 1.0

    heads = [Discrete("taken", 3), Discrete("number", 3, True, counts_for=(1, 2))]
    rules = {"setup": setup, "reset": reset, "legal": legal, "observe": observe}
    return game_of(
        "abc"[:players],
        heads,
        step,
        world={"left": int},
        steps=stones,
        sees=[Field("left", stones + 1)],
        turn_based=True,
        symmetric=True,
        **rules,
    )


def two_calls(is_shown: bool = True):
    """Each names one of three numbers in turn, and the higher wins. It declares nothing."""

    def reset(world):
        world.acts[1] = False

    def step(world):
        world.acts[0], world.acts[1] = False, True
        if world.steps == 1:
            world.first = world.action[0].number + 1
            return
        lead = world.first - 1 - world.action[1].number
        world.reward[0].points, world.reward[1].points = lead, -lead
        finish(world, DRAW if lead == 0 else int(lead < 0))

    def observe(world, me, view):
        view.x = world.first * is_shown

    rules = {"reset": reset, "observe": observe, "turn_based": True}
    game = game_of("ab", [Discrete("number", 3)], step, world={"first": int}, steps=2, **rules)
    return replace(game, perfect_information=False)


def gamble():
    """Two rounds. Call a coin for 1; or take 0.4; or roll a die, for 6 if it shows a six."""

    def step(world):
        choice, coin, die = world.action[0].choice, integer(world, 2), integer(world, 6)
        rolled = 6.0 * (die == 5) * world.pays
        world.reward[0].points = rolled if choice == 3 else 0.4 if choice == 2 else choice == coin

    def setup(world):
        world.pays = True

    heads = [Discrete("choice", 4)]
    return game_of(["solo"], heads, step, world={"pays": bool}, steps=2, setup=setup)


def coin_calling():
    """The same without the die. Only one who sees the future gets over 0.5 a round."""
    return replace(gamble(), setup=None)


def biased_rps():
    """Its equilibrium is (1/4, 1/2, 1/4)."""
    payoffs = ((0.0, -1.0, 2.0), (1.0, 0.0, -1.0), (-2.0, 1.0, 0.0))

    def step(world):
        won = payoffs[world.action[0].throw][world.action[1].throw]
        world.reward[0].points, world.reward[1].points = won, -won

    return game_of("ab", [Discrete("throw", 3)], step, symmetric=True)


def two_moves(prize=0.0):
    """The first moves twice, and wins only by 2 and then 1. Or the second moves, and wins."""

    def reset(world):
        world.acts[1] = False

    def step(world):
        world.code = 10 * world.code + world.action[0].digit
        world.acts[0], world.acts[1] = world.steps < 2, world.steps == 2
        if world.steps == 3 or (world.steps == 2 and world.code == 21):
            world.reward[world.steps - 2].points = prize
            finish(world, world.steps - 2)

    heads = [Discrete("digit", 5)]
    return game_of("ab", heads, step, world={"code": int}, steps=3, reset=reset, turn_based=True)
