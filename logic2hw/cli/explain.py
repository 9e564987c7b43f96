import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from logic2hw.cli.data_options import Reading, check_output
from logic2hw.cli.model_options import Model
from logic2hw.cli.options import DataFile, Json
from logic2hw.cli.printing import show
from logic2hw.common import files
from logic2hw.errors import InputError

if TYPE_CHECKING:
    from logic2hw.explain import Comparison, Explainer, Explanation


def explain(
    model: Model,
    data: DataFile,
    reading: Reading,
    output: Annotated[Path | None, Option("-o", "--output", help="A .png, .svg, .json or .html to write.")] = None,
    row: Annotated[int | None, Option(metavar="I", help="Explain this row's prediction, counting from 0.")] = None,
    label: Annotated[str | None, Option("--class", metavar="K", help="Map this class; all by default.")] = None,
    bits: Annotated[bool, Option("--bits", help="Explain in encoded bits, not in the model's features.")] = False,
    timeout: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="For a row's certificate; 5 by default on a small model.")
    ] = None,
    analytic: Annotated[bool, Option("--analytic", help="Class maps take a gate's pins as independent.")] = False,
    compare: Annotated[bool, Option("--compare", help="Measure SwitchDist for each kind of map.")] = False,
    samples: Annotated[int, Option(min=1, help="The rows that --compare draws.")] = 200,
    seed: Annotated[int, Option(min=0, help="For --compare.")] = 0,
    as_json: Json = False,
) -> None:
    """Show which inputs a prediction or a class rests on."""
    from logic2hw import explain as explaining

    if row is not None and (label is not None or compare or analytic):
        raise InputError("--row does not go with --class, --compare or --analytic", "Give one or the other.")
    if row is None and timeout is not None:
        raise InputError("--timeout is for the certificate of one row", "Add --row.")
    check_output(output, (".png", ".svg", ".json", *(() if compare else (".html",))), model, data)
    circuit = model.load()
    explainer = explaining.Explainer(circuit, reading.rows(circuit, data), bits=bits)
    found: Comparison | Explanation
    if compare:
        found = explaining.compare(explainer, samples, None if label is None else circuit.find_class(label), seed)
    elif row is not None:
        found = explainer.of_row(row, timeout)
    else:
        found = explainer.of_all(analytic) if label is None else explainer.of_class(label, analytic)
    lines = found.summary()
    result = found.as_json()
    if output:
        _write(explainer, found, output)
        result["output"] = lines["wrote"] = str(output)
    show(result, lines, as_json)


def _write(explainer: "Explainer", found: "Comparison | Explanation", output: Path) -> None:
    from logic2hw.explain import Explanation

    if output.suffix.lower() == ".json":
        result = found.as_json()
        if isinstance(found, Explanation) and found.row is None:
            result["probabilities"] = explainer.signals(found.facts.get("class"))
        files.write(output, json.dumps(result).encode())
        return
    from logic2hw.explain import picture as pictures
    from logic2hw.views.explain_page import page

    if not isinstance(found, Explanation):
        pictures.draw_comparison(found, output)
    elif output.suffix.lower() == ".html":
        files.write(output, page(explainer, found))
    else:
        pictures.draw_explanation(found, output)
