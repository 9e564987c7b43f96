"""A sweep's folder, in which only the files that a sweep wrote are ever replaced."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from logic2hw.common import files
from logic2hw.common.output_folder import OutputFolder

_MANIFEST, _GENERATOR = "sweep.json", "logic2hw sweep"


class Store(OutputFolder):
    """A point is `points/KEY.json`, and its model beside it. The key is a hash of its commands and its inputs."""

    def __init__(self, path: Path, inputs: Iterable[Path]) -> None:
        super().__init__(path, inputs)
        if (path / _MANIFEST).exists():
            manifest = _read(path / _MANIFEST)
            if manifest.get("generator") != _GENERATOR or not isinstance(manifest.get("files"), list):
                raise self.in_the_way(_MANIFEST)
            self.written = dict.fromkeys(map(str, manifest["files"]))

    def claim(self, names: Iterable[str]) -> None:
        """Record the files as ours before any is written, so that they are known after an interruption."""
        for name in names:
            self.require_ours(name)
            self.written[name] = None
        self.write(_MANIFEST, json.dumps({"generator": _GENERATOR, "files": sorted(self.written)}, indent=1).encode())

    def write(self, name: str, content: bytes) -> None:
        files.write(self.path / name, content)

    @staticmethod
    def names_of(key: str) -> tuple[str, str]:
        return f"points/{key}.json", f"points/{key}.l2hw"

    def finished(self, key: str) -> dict[str, Any] | None:
        """The record of a point that need not run again."""
        record = _read(self.path / self.names_of(key)[0])
        whole = "model" not in record or (self.path / self.names_of(key)[1]).exists()
        return record if record and whole and record.get("final", True) else None

    def keep(self, key: str, record: dict[str, Any], model: bytes | None) -> dict[str, Any]:
        """The record is written last, and marks the point as done."""
        record_name, model_name = self.names_of(key)
        if model:
            self.write(model_name, model)
            record = record | {"model": model_name}
        self.write(record_name, json.dumps(record, indent=1).encode())
        return record


def _read(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
