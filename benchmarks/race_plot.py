"""Draws the README's plot of time to skill, from the table in docs/results.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
OURS, THEIRS = "#0072b2", "#9aa3ad"


def races():
    """By title: each contestant's name, each seed's seconds and failure, and the median."""
    section = (DOCS / "results.md").read_text(encoding="utf-8").split("\n## Time to skill")[1]
    rows = [line.split("|") for line in section.split("\n## ")[0].splitlines() if line[:1] == "|"]
    found, title = {}, ""
    for _, first, name, seeds, median, *_ in rows[2:]:
        title = first.strip().replace("`", "").replace(", ", "\n", 1) or title
        seconds = [(float(re.search(r"[\d.]+", s)[0]), "stopped" in s) for s in seeds.split(",")]
        found.setdefault(title, []).append((name.strip(), seconds, float(median)))
    return found


if __name__ == "__main__":
    found = races()
    figure, panels = plt.subplots(1, len(found), figsize=(12.5, 2.6), layout="constrained")
    for panel, (title, contestants) in zip(panels, found.items(), strict=True):
        for name, seconds, median in reversed(contestants):
            panel.barh(name, median, color=OURS if name.startswith("Sparring") else THEIRS)
            for value, failed in seconds:
                panel.plot(value, name, "kx" if failed else "k.", markersize=5)
        panel.set_title(title, fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
    label = "Seconds to the skill on two cores: the median, and each seed. A cross never got there."
    figure.supxlabel(label, fontsize=10)
    figure.savefig(DOCS / "pictures" / "time-to-skill.png", dpi=130)
