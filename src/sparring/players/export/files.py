"""Writes the folder of an exported player. See docs/export.md."""

import importlib.util
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import torch

from sparring.engine.contract import MaskRule
from sparring.games.adapters.spaces import spaces_of
from sparring.players.export.graph import DecisionGraph
from sparring.players.policy import Policy
from sparring.spec.errors import UserError
from sparring.spec.game import GameSpec
from sparring.store.files import write_json, write_text


class Member(NamedTuple):
    policy: Policy
    share: float
    greedy: bool


Mixture = Sequence[Member]


def require_onnx() -> None:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxscript"))):
        raise UserError('Exporting needs ONNX: pip install "sparring[export]".')


def write_player(
    folder: Path, spec: GameSpec, sides: Mapping[int, Mixture], rules: Sequence[MaskRule]
) -> None:
    folder.mkdir(exist_ok=True)
    written: dict[tuple[int, int], dict[str, Any]] = {}
    agents, chances, greedy = {}, {}, {}
    for side, mixture in sides.items():
        chances[spec.side_names[side]] = [member.share for member in mixture]
        greedy[spec.side_names[side]] = [member.greedy for member in mixture]
        members, own = spec.members(side), mixture[0].policy.members
        for agent, trained in zip(
            range(members.start, members.stop), range(own.start, own.stop), strict=True
        ):
            key = (
                id(mixture[0].policy),
                trained,
            )  # Both sides of a symmetric game share their files.
            if key not in written:
                written[key] = _write_agent(folder, mixture, trained, rules)
            about = {"side": spec.side_names[side], "spaces": spaces_of(spec, agent).description}
            agents[spec.agents[agent].name] = {**about, **written[key]}
    write_json(folder / "player.json", {"sides": chances, "greedy": greedy, "agents": agents})
    for package, name in (("games.adapters", "codec.py"), ("players.export", "player.py.txt")):
        text = files(f"sparring.{package}").joinpath(name).read_text("utf-8")
        write_text(folder / name.removesuffix(".txt"), text)


def _write_agent(
    folder: Path, mixture: Mixture, agent: int, rules: Sequence[MaskRule]
) -> dict[str, Any]:
    first, models = mixture[0].policy, list[list[str]]()
    stem, is_alone = quote(first.spec.agents[agent].name, safe=""), len(mixture) == 1
    for member, (policy, *_) in enumerate(mixture):
        models.append([])
        for variant in range(policy.policy_spec.ensemble):
            suffix = "" if is_alone and policy.policy_spec.ensemble == 1 else f".{member}.{variant}"
            models[-1].append(f"{stem}{suffix}.onnx")
            decision = DecisionGraph(policy, agent, variant, rules).eval()
            _write_model(folder / models[-1][-1], decision)
    shapes = {"inputs": decision.inputs, "outputs": decision.outputs}
    return {"models": models, **shapes, "gumbel": decision.gumbel}


def _write_model(path: Path, decision: DecisionGraph) -> None:
    example = tuple(
        torch.ones(size, dtype=torch.bool) if name == "mask" else torch.zeros(size)
        for name, size in decision.inputs.items()
    )
    names: dict[str, Any] = {"input_names": [*decision.inputs], "output_names": [*decision.outputs]}
    try:
        with _quiet():
            program = torch.onnx.export(decision, example, dynamo=True, verbose=False, **names)
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise UserError(
            f"PyTorch cannot export this player: {reason}\nOwn features, networks and mask rules "
            "must be made of tensor operations, with no `if` on a tensor's values."
        ) from error
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # They hold stack traces, with the paths of this computer.
    program.save(path, external_data=False)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter reports much that is of no concern here."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
