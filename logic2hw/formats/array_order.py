"""The order of the layers in a file of loose arrays."""

from logic2hw.formats.choices import Choices, Question
from logic2hw.formats.ordering import families, listing
from logic2hw.formats.saved import Saved


def chosen_order(names: list[str], orders: list[list[str]], saved: Saved, choices: Choices) -> list[str]:
    """One of the `orders` that the names allow. `names` are as in the file.

    A state dict lists layers as they were registered. Where that is not the order of their numbers, either may hold.
    """
    place = {name: index for index, name in enumerate(names)}
    if saved.module_paths and any(group != sorted(group, key=place.__getitem__) for group in families(names)):
        orders = [*orders, names]
    cause = f"it does not say in which order {listing(names)} are applied"
    question = Question(cause, "save one model, and number its layers as they run: layer1, layer2 and so on")
    if not orders:
        return choices.search(question, {_in_words(names): names})
    return choices.settle(question, {_in_words(order): order for order in orders})


def _in_words(order: list[str]) -> str:
    return f"its layers run as {', '.join(order)}"
