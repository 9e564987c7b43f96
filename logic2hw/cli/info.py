from logic2hw.cli.model_options import Model
from logic2hw.cli.options import Json
from logic2hw.cli.printing import show
from logic2hw.summary import summary


def info(model: Model, as_json: Json = False) -> None:
    """Describe a model: its kind, its size and the input that it expects."""
    facts = model.load().info()
    show(facts, summary(facts), as_json)
