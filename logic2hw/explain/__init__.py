"""Why a network decides as it does: signal probabilities, maps of the inputs that matter, and a test of such maps."""

from logic2hw.explain.explainer import Explainer
from logic2hw.explain.explanation import Explanation, Map
from logic2hw.explain.switching import Comparison, Switching, compare

__all__ = ["Comparison", "Explainer", "Explanation", "Map", "Switching", "compare"]
