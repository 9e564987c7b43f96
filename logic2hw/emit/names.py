"""Names of designs. One name must serve as a module, a class and a file name."""

import keyword
import re
import unicodedata

from logic2hw.errors import InputError

_MAX_LENGTH = 64

# The reserved words of IEEE 1800, which include Verilog's. Verilator reserves them in `.v` files too.
_VERILOG = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind bins
binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config const
constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist do edge else
end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule endpackage
endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually expect export extends
extern final first_match for force foreach forever fork forkjoin function generate genvar global highz0 highz1 if iff
ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input inside instance int integer
interconnect interface intersect join join_any join_none large let liblist library local localparam logic longint
macromodule mailbox matches medium modport module nand negedge nettype new nexttime nmos nor noshowcancelled not notif0
notif1 null or output package packed parameter pmos posedge primitive priority process program property protected pull0
pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime
ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime
s_until s_until_with scalared semaphore sequence shortint shortreal showcancelled signed small soft solve specify
specparam static std string strong strong0 strong1 struct super supply0 supply1 sync_accept_on sync_reject_on table
tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type
typedef union unique unique0 unsigned until until_with untyped use uwire var vectored virtual void wait wait_order wand
weak weak0 weak1 while wildcard wire with within wone wor wreal xnor xor
"""
_OURS = (
    "x scores label clk unused amaranth wiring In Out Cat Const Module Mux Signal LUT1 LUT2 LUT3 LUT4 LUT5 LUT6 LUT6_2"
)
_OURS += " CARRY4 CCU2C SB_LUT4 SB_CARRY"
_RESERVED = frozenset([*_VERILOG.split(), *_OURS.split(), *keyword.kwlist])
_WIRE = re.compile(r"([egn]\d+_\d+|(score\d+|shared|max)_t\d+|x\d+)(_.*)?")


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or len(name.removesuffix("_core")) > _MAX_LENGTH:
        remedy = f"Give --name a letter followed by up to {_MAX_LENGTH - 1} letters, digits and underscores."
        raise InputError(f"the name {name!r} is not a valid identifier", remedy)
    if _taken(name):
        raise InputError(f"the name {name!r} is reserved in the generated code", f"Try --name net_{name}.")
    return name


def name_from(text: str) -> str:
    """A valid name that resembles `text`."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = "_".join(re.findall("[A-Za-z0-9]+", plain))[: _MAX_LENGTH - 4] or "net"
    return f"net_{name}" if name[0].isdigit() or _taken(name) else name


def _taken(name: str) -> bool:
    return name in _RESERVED or is_wire(name)


def is_wire(name: str) -> bool:
    """Whether a design's own signals are named like that."""
    return _WIRE.fullmatch(name) is not None
