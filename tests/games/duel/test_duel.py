"""All in one file, so that one process compiles the duel."""

import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from browsing import launched, picture, watched_page
from helpers import command, make_trainer, player_of
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from pytest import approx

import sparring
from sparring.engine.batch import Batch, world_seeds
from sparring.engine.records import blank, mask_type, view_type
from sparring.games import load_game
from sparring.games.duel import actions as A
from sparring.games.duel import field, units, views
from sparring.games.duel.heroes import NAMES
from sparring.games.duel.sight import look
from sparring.games.duel.units import PER_SIDE, THE_MONSTER, TOWER
from sparring.nn.view import View
from sparring.players.lookup import find_player
from sparring.players.mask_rules import apply_rule
from sparring.rollout.match import Arena
from sparring.spec.errors import UserError
from sparring.viewer.session import PlaySession

BLUE, RED = 0, PER_SIDE
some_games = settings(max_examples=3)
seeds = st.integers(0, 2**31)


@cache
def duel(*heroes, **options):
    return load_game("duel", heroes=[*heroes] or [*NAMES], **options)


def roam(batch, rng):
    """Random legal actions. Two thirds of the moves lead to the middle, so that heroes meet."""
    chosen = batch.layout.random_actions(slice(None), batch.masks, rng)
    view = View(views.PARTS, torch.from_numpy(batch.observations).flatten(0, 1))
    away = (view.hero.along.abs() > 0.7).numpy().reshape(-1, 2) & batch.masks[:, :, A.MOVE]
    led = away & (rng.random(away.shape) < 0.67)
    step = np.where(view.hero.along.numpy().reshape(-1, 2) < 0, 15, 1)
    chosen[led, 0], chosen[led, 1], chosen[led, 2] = A.MOVE, step[led], step[led]
    batch.actions[:] = chosen


def random_play(seed, steps, worlds=8):
    batch, rng = Batch(duel(), world_seeds(worlds, seed)), np.random.default_rng(seed)
    for _ in range(steps):
        roam(batch, rng)
        yield batch
        batch.restart()


@some_games
@given(seeds)
def test_every_term_sums_to_zero(seed):
    paid = 0
    for batch in random_play(seed, 1200):
        batch.step()
        assert (batch.terms[:, 0] == -batch.terms[:, 1]).all()
        paid += (batch.terms != 0).any((0, 1))
    assert paid[:-1].all()  # So does a win, below.


@some_games
@given(seeds)
def test_a_mirrored_game_gives_mirrored_results(seed):
    mirror = Batch(duel(), world_seeds(8, seed))
    mirror.worlds["heroes"] = mirror.worlds["heroes"][:, ::-1].copy()
    own = mirror.worlds["units"]
    own[:, :THE_MONSTER] = np.roll(own[:, :THE_MONSTER], PER_SIDE, axis=1)
    own["x"] *= -1
    own["seen_by"] = own["seen_by"] >> 1 | (own["seen_by"] & 1) << 1
    choices = mirror.worlds["heroes"]["choices"]
    choices[:] = np.where(choices >= 0, (choices + PER_SIDE) % THE_MONSTER, choices)
    for batch in random_play(seed, 1500):
        mirror.actions[:] = batch.actions[:, ::-1]
        batch.step()
        mirror.step()
        for name in ("observations", "masks", "terms", "own_states"):
            assert np.array_equal(getattr(batch, name), getattr(mirror, name)[:, ::-1]), name
        if batch.over.any():
            assert (batch.winner + mirror.winner == 1)[batch.over].all()
            break
    assert batch.worlds["heroes"]["deaths"].any()


@some_games
@given(seeds)
def test_every_legal_action_takes_effect(seed):
    pressed = set()
    for batch in random_play(seed, 1200):
        before, chosen = batch.worlds.copy(), batch.actions.astype(int)
        batch.step()
        for (w, side), button in np.ndenumerate(chosen[:, :, 0]):
            old, hero = before[w]["heroes"][side], batch.worlds[w]["heroes"][side]
            unit, target = batch.worlds[w]["units"][side * PER_SIDE], chosen[w, side, 5]
            pressed.add(button)
            if A.SKILL_1 <= button <= A.FLASH:
                assert hero["ready_at"][button - A.SKILL_1] > old["ready_at"][button - A.SKILL_1]
            elif button == A.ATTACK:
                assert before[w]["units"][old["choices"][target]]["health"] > 0
                assert target not in (A.NO_TARGET, A.SELF)
            elif button == A.MOVE and (chosen[w, side, 1:3] != A.CENTRE).any():
                at_edge = abs(unit["x"]) >= field.HALF_LENGTH or abs(unit["y"]) >= field.HALF_WIDTH
                assert hero["moved_x"] or hero["moved_y"] or at_edge
            elif button == A.RECALL and not hero["recall_frames"]:
                assert unit["health"] < unit["full_health"]  # Only damage can have broken it.
    assert pressed == set(range(A.RECALL + 1))


def hidden_from_blue(world):
    """Worked out from the rules as the manual states them, not from the game's own flags."""
    own = [unit for unit in world.units[:PER_SIDE] if unit.health > 0]

    def lit(x, y):
        return any(np.hypot(u.x - x, u.y - y) <= units.KINDS[u.kind].sight for u in own)

    def bush(unit):
        inside = [np.hypot(unit.x - x, unit.y - y) <= field.BUSH_RADIUS for x, y in field.BUSHES]
        return inside.index(True) if any(inside) else None

    others = [RED, *range(RED + units.FIRST_MINION, THE_MONSTER + 1)]
    living = [i for i in others if world.units[i].health > 0]
    hidden = [i for i in living if not lit(world.units[i].x, world.units[i].y)]
    enemy, is_quiet = world.units[RED], world.heroes[1].revealed_until <= world.frame
    covered = bush(enemy) is not None and is_quiet and bush(enemy) not in map(bush, own)
    return hidden, RED in living and RED not in hidden and bool(covered)


def blue_sees(world):
    view, mask = blank(view_type([views.PARTS])[0], 1), blank(mask_type(duel().spec), 1)
    look(world)
    views.observe(world, 0, view[0])
    A.legal(world, 0, mask[0])
    return view.tobytes(), mask.tobytes()


def test_no_observation_or_mask_leaks_a_hidden_unit():
    fogged = covered = 0
    for step, batch in enumerate(random_play(5, 1500)):
        batch.step()
        for row in range(batch.size) if step % 25 == 0 else ():
            world, changed = (batch.worlds[row : row + 1].copy()[0] for _ in "12")
            hidden, in_bush = hidden_from_blue(world)
            for index in hidden + [RED] * in_bush:
                unit = changed.units[index]
                unit.health, unit.ready_at, unit.attack, unit.target = 1, 10**6, 1, BLUE
                if index == RED:
                    unit.x, unit.y = (unit.x, unit.y) if in_bush else (field.HALF_LENGTH, 77.0)
                    enemy = changed.heroes[1]
                    enemy.mana, enemy.gold, enemy.level, enemy.recall_frames = 1, 9, 9, 9
                    enemy.ready_at[:], enemy.moved_x = 10**6, 9.0
            if RED not in hidden or RED in hidden_from_blue(changed)[0]:
                assert blue_sees(world) == blue_sees(changed)
                fogged, covered = fogged + len(hidden), covered + in_bush
    assert fogged > 100 and covered > 0


class Scene:
    """One world, in which the heroes stand where a test puts them."""

    def __init__(self, blue=(0, 0), red=(45_000, 0), hero="marksman", **options):
        self.batch = Batch(duel(hero, **options), world_seeds(1, 0))
        self.world = self.batch.worlds[0]
        self.blue, self.red = self.world.units[BLUE], self.world.units[RED]
        (self.blue.x, self.blue.y), (self.red.x, self.red.y) = blue, red
        self.earned = dict.fromkeys((term.name for term in self.batch.spec.terms), 0.0)
        self.play()

    def play(self, button=A.NONE, target=0, steps=1, aim=(8, 8), red=(A.NONE, 8, 8, 8, 8, 0)):
        self.batch.actions[0] = [[button, *aim, *aim, target], red]
        for _ in range(steps):
            if not self.batch.over[0]:
                self.batch.step()
                for name, amount in zip(self.earned, self.batch.terms[0, 0], strict=True):
                    self.earned[name] += amount
        return self

    def view(self, side=0):
        return View(views.PARTS, torch.from_numpy(self.batch.observations[:, side]))


def test_the_action_has_six_heads_and_a_mask_of_184():
    batch = Scene().batch
    assert [slot.size for slot in batch.layout.slots] == [12, 16, 16, 16, 16, 9]
    assert batch.masks.shape[2] == 184 and batch.spec.max_steps == 3334


def test_each_side_starts_at_the_bottom_left_and_walks_up_to_the_right():
    scene = Scene(blue=(-45_500, 0), red=(45_500, 0))
    scene.play(A.MOVE, aim=(15, 15), steps=5, red=(A.MOVE, 15, 15, 8, 8, 0))
    assert (scene.blue.x, scene.red.x) == approx((-45_500 + 3600, 45_500 - 3600))
    for tower in (scene.view(0).enemy_tower, scene.view(1).enemy_tower):
        assert tower.x.item() == tower.z.item() == approx((41_900 + 13_100) / 1e4 / 2**0.5)


def test_a_tower_deals_its_attack_less_armour_each_second():
    scene = Scene(blue=(6000, 0)).play(steps=14)
    regained = 2 * int(0.003 * 3400)
    assert 3400 - scene.blue.health == 3 * int(470 * 600 / 780) - regained


def test_a_tower_prefers_minions_until_the_hero_hits_its_hero():
    scene = Scene(blue=(-2000, 0), red=(11_000, 0))
    minion, tower = scene.world.units[units.FIRST_MINION], scene.world.units[RED + TOWER]
    units.place(minion, units.CANNON, 9000.0, 0.0)
    scene.blue.x = 5000
    assert scene.play(steps=2) and tower.target == units.FIRST_MINION
    assert scene.play(A.ATTACK, A.ENEMY_HERO, steps=2) and tower.target == BLUE


def test_a_bush_hides_a_hero_until_it_attacks_or_the_enemy_enters():
    scene = Scene(blue=(0, -6500), red=(0, 0))
    assert scene.view(1).enemy_hero.present == 0 and scene.view(0).enemy_hero.present == 1
    assert scene.play(A.ATTACK, A.ENEMY_HERO).view(1).enemy_hero.present == 1
    assert scene.play(steps=11).view(1).enemy_hero.present == 0
    scene.red.y = -5000
    assert scene.play().view(1).enemy_hero.present == 1


@pytest.mark.parametrize(("red", "is_hit"), [((A.NONE, 8, 8), True), ((A.MOVE, 1, 15), False)])
def test_a_projectile_can_be_dodged(red, is_hit):
    scene, red = Scene(blue=(-6000, 0), red=(4000, 0), hero="mage"), (*red, 8, 8, 0)
    scene.play(A.SKILL_1, A.ENEMY_HERO, red=red).play(steps=3, red=red)
    assert 3200 - scene.red.health == is_hit * int((260 + 1.1 * 160) * 600 / 780)


def test_a_stun_leaves_no_button_but_none():
    scene = Scene(blue=(-4000, 0), red=(2000, 0), hero="mage").play(A.SKILL_2, A.ENEMY_HERO)
    assert scene.play(steps=2).batch.masks[0, 1, :12].nonzero()[0].tolist() == [0, 1]
    assert scene.play(steps=5).batch.masks[0, 1, A.MOVE]


def test_a_recall_takes_seven_seconds_and_damage_breaks_it():
    scene = Scene(blue=(-20_000, 8000)).play(A.RECALL).play(steps=33)
    assert scene.blue.x == -20_000 and scene.play().blue.x == -45_500
    scene = Scene(red=(4000, 0)).play(A.RECALL).play(red=(A.ATTACK, 8, 8, 8, 8, A.ENEMY_HERO))
    assert scene.play(steps=40).blue.x == 0


@pytest.mark.parametrize(("button", "gold", "last_hits"), [(A.ATTACK, 75, 1), (A.NONE, 37, 0)])
def test_the_last_hit_earns_more(button, gold, last_hits):
    scene = Scene()
    minion = scene.world.units[RED + units.FIRST_MINION]
    units.place(minion, units.MELEE, 3000.0, 0.0)
    scene.play()
    minion.health, minion.hurt = 1, int(button == A.NONE)
    earned = scene.play(button, A.FIRST_MINION).earned
    assert (earned["gold"], earned["experience"], earned["last_hit"]) == (gold, 90, last_hits)


def test_waves_the_monster_and_the_packs_keep_their_times():
    scene, first = Scene(blue=(-20_000, 0)), {}
    while scene.world.frame < 212 * 30:
        living = {int(unit.kind) for unit in scene.play().world.units if unit.health > 0}
        for thing in living | ({"pack"} if scene.view().pack.present else set()):
            first.setdefault(thing, int(scene.world.frame // 30))
    assert (first[units.MELEE], first[units.MONSTER], first["pack"]) == (5, 31, 59)
    assert units.CANNON not in first
    assert units.CANNON in scene.play(steps=20).world.units["kind"]


@pytest.mark.parametrize(("goal", "ends"), [("tower", True), ("crystal", False)])
def test_the_goal_decides_the_game_and_the_crystal_waits_for_the_tower(goal, ends):
    scene = Scene(blue=(6000, 0), goal=goal)
    assert scene.world.heroes[0].choices[A.BUILDING] == RED + TOWER
    scene.world.units[RED + TOWER].health = 1
    scene.play(A.ATTACK, A.BUILDING)
    assert (scene.batch.over[0], scene.earned["win"]) == (ends, ends)
    assert scene.batch.payoffs[0].tolist() == [ends, -ends]
    assert scene.world.heroes[0].choices[A.BUILDING] == RED + units.CRYSTAL


def test_the_time_limit_is_a_draw_and_the_clock_is_in_minutes():
    scene = Scene(frames=900).play(steps=200)
    assert (scene.world.steps, scene.world.clock, scene.world.winner) == (150, 0.5, -1)


def test_an_unknown_hero_is_named():
    with pytest.raises(UserError, match="Did you mean mage"):
        load_game("duel", heroes="magee")


def score(one, other, games):
    players = [find_player(f"bot:{name}", duel("marksman"), 0) for name in (one, other)]
    return Arena(duel("marksman")).match(players, games, 7).scores.mean()


@pytest.mark.parametrize("level", [2, 3, 4, 5])
def test_each_bot_beats_the_one_below(level):
    assert score(f"level{level}", f"level{level - 1}", 100) >= 0.7


def test_the_yardsticks_lose():
    assert score("level5", "rush", 20) >= 0.95
    assert [score("hide", f"level{level}", 4) for level in range(1, 6)] == [0] * 5


def test_the_shipped_player_beats_level3_and_meets_one_with_other_features_and_another_network():
    game, example = duel("marksman"), Path(__file__).parents[3] / "examples" / "duel_contest.py"
    shipped, arena = find_player("shipped:marksman", game, 0), Arena(game)
    assert arena.match([shipped, find_player("bot:level3", game, 0)], 10, 7).scores.mean() >= 0.8
    own = {"features": f"{example}:features", "network": f"{example}:Network", "critic": "trunk"}
    untrained = player_of(make_trainer(game, "ppo", worlds=2, **own))
    assert arena.match([shipped, untrained], 2, 7).scores.tolist() == [1, 1]


def test_bots_choose_only_legal_actions_with_every_hero():
    batch, rows = Batch(duel(), world_seeds(7, 0)), np.arange(7)
    for step in range(900):
        for row, bot in enumerate(duel().bots):
            batch.run_bot(bot, 0, rows[row : row + 1])
        batch.run_bot(duel().bots[4], 1, rows)
        for row, side in np.ndindex(7, 2) if step % 3 == 0 else ():
            assert not batch.layout.illegal_head(
                side, batch.actions[row, side], batch.masks[row, side]
            )
        batch.step()
        batch.restart()


def under_rule(scene, name):
    rule = next(rule for rule in duel().mask_rules if rule.name == name)
    fired = apply_rule(rule, scene.batch, np.array([[True, False]]))[0, 0]
    heads = (
        scene.batch.masks[0, 0, start : start + size]
        for start, size in ((0, 12), (12, 16), (28, 16))
    )
    return fired, *(head.nonzero()[0].tolist() for head in heads)


def test_holding_the_lane_walks_a_healthy_hero_to_it():
    ahead = list(range(9, 16))
    assert under_rule(Scene(blue=(-30_000, 0)), "hold_lane") == (True, [A.MOVE], ahead, ahead)


def test_a_hurt_hero_is_led_to_the_pack_and_healed_by_it():
    scene = Scene(blue=(-10_000, 2000))
    scene.blue.health, scene.world.heroes[0].pack_at = 1500, 0
    for _ in range(12):
        fired, buttons, xs, zs = under_rule(scene.play(), "take_pack")
        if fired:
            assert buttons == [A.MOVE]
            scene.play(A.MOVE, aim=(xs[0], zs[-1]))
    assert not fired and scene.blue.health > 1500 + 0.2 * 3400


@pytest.mark.parametrize(
    ("blue", "red", "buttons", "most"),
    [
        (-10_000, 45_000, [A.RECALL], 15),
        (-10_000, -3000, [A.MOVE, A.HEAL], 4),
        (-45_000, 0, [0, 1], 15),
    ],
)
def test_a_low_hero_gets_to_safety_recalls_and_rests(blue, red, buttons, most):
    scene = Scene(blue=(blue, 0), red=(red, 0))
    scene.blue.health = 500
    steps = list(range(most + 1))
    assert under_rule(scene.play(), "recall") == (True, buttons, steps, steps)


def bout_against(name, side=0):
    game = duel("marksman")
    return PlaySession(game, [find_player(name, game, index) for index in (0, 1)], side, seed=0)


def heroes_shown(session):
    return {s[6]: s[1:3] for s in session.state()["frame"] if s[0] == "Circle" and s[6] is not None}


@pytest.mark.parametrize("side", [0, 1])
def test_a_person_walks_along_the_arrows_and_sees_no_hidden_hero(side):
    session = bout_against("bot:level1", side)
    (x, y), sign = heroes_shown(session)[side], 1 - 2 * side
    for _ in range(5):
        session.step({"left" if side else "right"})
    assert heroes_shown(session) == {side: approx([x + sign * 3.6, y], abs=0.05)}


def test_whatever_keys_are_held_the_action_is_legal_and_every_button_can_be_pressed():
    session, rng, pressed = bout_against("bot:hide"), np.random.default_rng(0), set()
    batch, keys = session._batch, np.array([*"asdqwehfb", "left", "down"])
    batch.worlds[0].heroes[0].level = 4
    for step in range(400):
        mask = batch.masks[0, 0].copy()
        some = keys[rng.random(len(keys)) < 0.2] if step > 50 else ()
        session.step({"up", "right", *some} if step < 90 else {*some})
        assert batch.layout.illegal_head(0, batch.actions[0, 0], mask) is None
        pressed.add(batch.actions[0, 0, 0])
    assert pressed == {A.IDLE, *range(A.MOVE, A.RECALL + 1)}


def test_a_person_plays_some_seconds_against_the_shipped_player_in_a_browser():
    arguments = command("play", "duel", "--no-browser")
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http\S+", line)))
            with launched("chromium") as browser, watched_page(browser, url) as page:
                page.goto(url)
                expect(page.locator("[name=seat]")).to_have_text(["you", "shipped:marksman"])
                expect(page.locator(".keys")).to_contain_text("attack the weakest minion")
                first = picture(page)
                page.keyboard.press("Enter")
                page.keyboard.down("ArrowUp")
                for _ in range(15):
                    with page.expect_response("**/step") as step:
                        pass
                state = step.value.json()
                hero = next(s for s in state["frame"] if s[0] == "Circle" and s[6] == 0)
                assert state["step"] >= 15 and hero[2] - hero[1] > 8
                assert picture(page) != first
        finally:
            server.kill()


def test_the_action_space_samples_legal_actions_from_the_observations_mask():
    env, buttons = sparring.pettingzoo_env("duel"), set()
    observations, _ = env.reset(seed=0)
    for agent in env.agents:
        env.action_space(agent).seed(0)
    for _ in range(150):
        actions = {
            a: env.action_space(a).sample(observations[a]["action_mask"]) for a in env.agents
        }
        assert all(action in env.action_space(a) for a, action in actions.items())
        buttons |= {action[0] for action in actions.values()}
        observations, *_ = env.step(actions)  # It raises at an illegal action.
    assert len(buttons) > 4
