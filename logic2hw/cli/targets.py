from logic2hw.cli.options import Json
from logic2hw.cli.printing import show


def targets(as_json: Json = False) -> None:
    """List what `build --target` can make."""
    from logic2hw.deploy.targets import TARGETS

    summaries = {name: target.summary for name, target in TARGETS.items()}
    show([{"name": name, "summary": summary} for name, summary in summaries.items()], summaries, as_json)
