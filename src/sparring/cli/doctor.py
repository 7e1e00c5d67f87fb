"""`sparring doctor`."""

from typing import Annotated, Any

import typer

import sparring
from sparring.cli import options
from sparring.diagnosis.findings import Finding


def doctor(
    run: Annotated[str, typer.Argument(metavar="DIR", help="A run. It may still be training.")],
    as_json: options.Json = False,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Say why training failed, if it did, and what to change."""
    options.show(sparring.doctor(run, **options.common(pairs, trust_code)), as_json, _in_words)


def _in_words(result: dict[str, Any]) -> str:
    findings = "\n\n".join(str(Finding(**one)) for one in result["findings"])
    opening = "The doctor cannot tell from" if result["caveat"] else "No known failure shows in"
    nothing = f"{opening} the metrics up to step {result['step']:,}."
    return f"{findings or nothing}\n{result['caveat']}".rstrip()
