"""Finding what tools read differently in Verilog. A proof of Yosys's reading says nothing of such a file."""

import re
from collections.abc import Iterator

from logic2hw.verify.cells import CELLS

# These hide their contents from the rules for code. An escaped name ends at white space.
_OPAQUE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\\\S+', re.DOTALL)

_IN_COMMENTS = re.compile(
    r"\b(?:translate|synthesis|read_comments_as_hdl)[_ ]+(?:off|on)\b"
    r"|\b(?:full|parallel)_case\b"
    r"|\bsyn_black_box\b"
    r"|^..\s*verilator\s+(?!lint_|public|coverage_|tracing_)\w+",
    re.IGNORECASE,
)
_TAKE_A_DELAY = "assign|wire|tri|begin|end|else|initial|always|and|nand|or|nor|xor|xnor|buf|not"
_IN_CODE = {
    "compiles differently for each tool": r"`(?:ifdef|ifndef|elsif|include|pragma|unconnected_drive|protect)\w*",
    "is an attribute that only some tools obey": (
        r"\(\*(?!\s*\))(?:(?!\*\)).)*?"
        r"\b(?:full_case|parallel_case|black_?box|whitebox|init|nosync|nolatches|gclk|(?:any|all)(?:const|seq))\b"
    ),
    "means something only to a simulator": (
        r"\b(?:force|release|deassign|defparam|specify|fork|wait|bind|trireg|tri[01]|pullup|pulldown"
        r"|(?:weak|pull|strong|highz)[01])\b"
        r"|\$(?<![\w$]\$)(?!(?:signed|unsigned|clog2|bits)\b)\w+"
    ),
    "is a delay, which synthesis ignores": rf"#(?!\s*\()\s*[\w.]*|(?:\b(?:{_TAKE_A_DELAY})\b|[=;)\]:])\s*#",
    "is a list of events, which synthesis ignores; write @* instead": r"@(?!\s*(?:\*|\(\s*(?:\*|posedge|negedge)))",
    "assigns with = on a clock edge, which races in a simulator": (
        r"@\s*\(\s*posedge[^)]*\)"
        r"(?:(?!\b(?:always|assign|endmodule|initial|wire|reg|function|localparam|for)).)*?[^<>=!]=(?!=)"
    ),
    "compares with an unknown value, which only a simulator has": r"===|!==|\bcasex\b",
    "reaches into another module, which Yosys does not": r"\.(?<=[\w\]]\.)[A-Za-z_]\w*",
    "redefines a primitive": rf"\bmodule\s+(?:{'|'.join(name for name in CELLS if name.isidentifier())})\b",
}
_CODE_RULES = {reason: re.compile(pattern, re.DOTALL) for reason, pattern in _IN_CODE.items()}
_LONGEST_QUOTE = 40


def ambiguity(source: bytes) -> str | None:
    """Return a sentence on the first thing found that tools read differently, if there is one."""
    text = source.decode("latin-1").replace("\r\n", "\n")
    for start, found, reason in _findings(text):
        line = 1 + text.count("\n", 0, start)
        return f"in line {line:,}, {' '.join(found.split())[:_LONGEST_QUOTE]!r} {reason}"
    return None


def _findings(text: str) -> Iterator[tuple[int, str, str]]:
    for match in re.finditer(r"[\r\0\x1a]", text):
        yield match.start(), match[0], "ends a line or a file for only some tools"
    for comment in _OPAQUE.finditer(text):
        if comment[0].startswith("/") and (directive := _IN_COMMENTS.search(comment[0])):
            yield comment.start(), directive[0], "is a directive that only some tools obey"
    code = _OPAQUE.sub(_blanked, text)
    for reason, rule in _CODE_RULES.items():
        for match in rule.finditer(code):
            yield match.start(), match[0], reason


def _blanked(match: re.Match[str]) -> str:
    """Return as many characters, so that positions stay: a plain name for an escaped one, and otherwise spaces."""
    return ("_" if match[0].startswith("\\") else " ") * len(match[0])
