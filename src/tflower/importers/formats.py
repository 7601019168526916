"""Tells what kind of model a path is, and which files belong to it."""

from __future__ import annotations

import glob
from enum import Enum
from pathlib import Path

from tflower.dialect.errors import TflowerError
from tflower.importers.stablehlo import is_mlir_file

_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_META_SUFFIX = ".meta"


class Format(Enum):
    GRAPH_DEF = "a GraphDef"
    SAVED_MODEL = "a SavedModel"
    META_GRAPH = "a .meta file"
    STABLEHLO = "StableHLO"


WITH_CHECKPOINT = (Format.SAVED_MODEL, Format.META_GRAPH)
OF_TENSORFLOW = (Format.GRAPH_DEF, *WITH_CHECKPOINT)


def model_format(path: Path) -> Format:
    if str(path) == "-" or is_mlir_file(path):
        return Format.STABLEHLO
    if not path.exists():
        meta = Path(f"{path}{_META_SUFFIX}")
        hint = f"; for a checkpoint, name '{meta}'" if meta.exists() else ""
        raise TflowerError(f"cannot read '{path}': No such file or directory{hint}")
    if is_meta_file(path):
        return Format.META_GRAPH
    return Format.SAVED_MODEL if path.is_dir() or path.stem == "saved_model" else Format.GRAPH_DEF


def require_format(path: Path, flag: str, formats: tuple[Format, ...]) -> None:
    if (found := model_format(path)) not in formats:
        wanted = " or ".join(each.value for each in formats)
        raise TflowerError(f"{flag} is for {wanted}, but '{path}' is read as {found.value}")


def is_meta_file(path: Path) -> bool:
    return path.suffix == _META_SUFFIX and not path.is_dir()


def graph_file(path: Path) -> Path:
    """Of a SavedModel, which may be named by its folder."""
    if not path.is_dir():
        return path
    for name in _SAVED_MODEL_FILES:
        if (path / name).exists():
            return path / name
    meta = max(path.glob(f"*{_META_SUFFIX}"), default=None)
    hint = f"; for a checkpoint, name a file such as '{meta}'" if meta else ""
    raise TflowerError(
        f"'{path}' is not a SavedModel: it has no {' or '.join(_SAVED_MODEL_FILES)}{hint}"
    )


def checkpoint_prefix(file: Path, given: Path | None = None) -> Path:
    """The path that the files of a graph's checkpoint begin with."""
    if given is not None:
        return given.with_suffix("") if given.suffix == ".index" else given
    return file.with_suffix("") if is_meta_file(file) else file.parent / "variables" / "variables"


def checkpoint_files(prefix: Path) -> list[Path]:
    name = glob.escape(prefix.name)
    return [*prefix.parent.glob(f"{name}.index"), *prefix.parent.glob(f"{name}.data-*")]


def model_files(path: Path, checkpoint: Path | None = None) -> list[Path]:
    """Those that an import may read."""
    if model_format(path) not in WITH_CHECKPOINT:
        return [path]
    file = path / _SAVED_MODEL_FILES[0] if path.is_dir() else path
    parts = ("saved_model.pb*", "variables/*", "assets/*")
    own = [found for part in parts for found in file.parent.glob(part)]
    return [file, *own, *checkpoint_files(checkpoint_prefix(file, checkpoint))]
