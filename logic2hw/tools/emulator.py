"""Calling the functions of a microcontroller program in the Unicorn emulator."""

import io
from functools import partial
from typing import Any

from logic2hw.errors import ToolError
from logic2hw.tools import process

_PAGE = 0x1000
_END, _RAM = 0x1FFF_0000, 0x2000_0000  # calls return to _END
_STACK_BYTES = 2**24
_PAINT = b"\xa5"


def defined_symbols(elf: bytes) -> dict[str, int]:
    """Return the address of each symbol that a program defines."""
    process.require_extra("elftools", "edge")
    from elftools.elf.elffile import ELFFile

    table = ELFFile(io.BytesIO(elf)).get_section_by_name(".symtab")
    symbols = table.iter_symbols() if table else ()
    return {symbol.name: symbol["st_value"] for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}


class Emulator:
    """`memory` bytes from `BUFFER` on are the caller's, and the stack lies below."""

    BUFFER = _RAM + _STACK_BYTES

    def __init__(self, elf: bytes, processor: str, memory: int) -> None:
        for module in ("unicorn", "elftools"):
            process.require_extra(module, "edge")
        import unicorn as uc
        from elftools.elf.elffile import ELFFile
        from unicorn import arm_const as arm
        from unicorn import riscv_const as riscv

        self.another = partial(Emulator, elf, processor, memory)  # for another thread
        self._unicorn, self._thumb = uc, processor != "rv32"
        if self._thumb:
            self.cpu = uc.Uc(uc.UC_ARCH_ARM, uc.UC_MODE_THUMB)
            self.cpu.ctl_set_cpu_model(
                arm.UC_CPU_ARM_CORTEX_M0 if processor == "cortex-m0" else arm.UC_CPU_ARM_CORTEX_M4
            )
            self._registers = [arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1]
        else:
            self.cpu = uc.Uc(uc.UC_ARCH_RISCV, uc.UC_MODE_RISCV32)
            self._registers = [
                riscv.UC_RISCV_REG_SP,
                riscv.UC_RISCV_REG_RA,
                riscv.UC_RISCV_REG_A0,
                riscv.UC_RISCV_REG_A1,
            ]
        program = ELFFile(io.BytesIO(elf))
        self.symbols = defined_symbols(elf)
        loaded = [section for section in program.iter_sections() if section["sh_flags"] & 2]
        self.flash = sum(section["sh_size"] for section in loaded if section["sh_type"] != "SHT_NOBITS")
        self.static_ram = sum(section["sh_size"] for section in loaded if section["sh_flags"] & 1)
        self.cpu.mem_map(0, (max(section["sh_addr"] + section["sh_size"] for section in loaded) // _PAGE + 2) * _PAGE)
        for section in loaded:
            self.cpu.mem_write(section["sh_addr"], section.data())
        self.cpu.mem_map(_RAM, _STACK_BYTES + (memory // _PAGE + 1) * _PAGE, uc.UC_PROT_READ | uc.UC_PROT_WRITE)
        self.cpu.mem_map(_END, _PAGE)
        self.cpu.mem_write(_RAM, _PAINT * _STACK_BYTES)

    def call(self, function: str, *arguments: int) -> int:
        """Its result, as a signed integer."""
        for register, value in zip(self._registers, (self.BUFFER, _END | self._thumb, *arguments), strict=False):
            self.cpu.reg_write(register, value)
        try:
            self.cpu.emu_start(self.symbols[function], _END)
        except (self._unicorn.UcError, KeyError) as error:
            raise ToolError(f"{function} did not run in the emulator ({error})", "Build it again.") from error
        return int((self.cpu.reg_read(self._registers[2]) + 2**31) % 2**32 - 2**31)

    def instructions(self, function: str, *arguments: int) -> int:
        """Of one call, with those that an IT block skips. Each basic block is decoded once."""
        counts: dict[tuple[int, int], int] = {}
        total = 0

        def entered(cpu: Any, address: int, size: int, _: object) -> None:
            nonlocal total
            if (address, size) not in counts:
                counts[address, size] = self._count(bytes(cpu.mem_read(address, size)))
            total += counts[address, size]

        hook = self.cpu.hook_add(self._unicorn.UC_HOOK_BLOCK, entered)
        self.cpu.ctl_flush_tb()
        self.call(function, *arguments)
        self.cpu.hook_del(hook)
        self.cpu.ctl_flush_tb()
        return total

    def stack_used(self) -> int:
        """The deepest that any call so far went."""
        return len(bytes(self.cpu.mem_read(_RAM, _STACK_BYTES)).lstrip(_PAINT))

    def _count(self, code: bytes) -> int:
        """In both instruction sets, a few bits of the first half say whether an instruction has a second."""
        count = place = 0
        while place < len(code):
            wide = code[place + 1] >> 3 > 0b11100 if self._thumb else code[place] & 3 == 3
            count, place = count + 1, place + 2 + 2 * wide
        return count
