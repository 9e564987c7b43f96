from logic2hw.cli.model_options import Model
from logic2hw.cli.options import Json
from logic2hw.cli.printing import show


def info(model: Model, as_json: Json = False) -> None:
    """Describe a model: its kind, its size and the input that it expects."""
    from logic2hw.summary import summary

    circuit = model.load()
    facts = circuit.info()
    show(facts, summary(facts, with_layers=not circuit.network.graph.is_flat), as_json)
