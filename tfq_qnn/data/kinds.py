"""Settles whether a source holds pixels, features or states, and checks its samples as such."""

from dataclasses import replace

import numpy as np

from tfq_qnn.data.features import Scaling
from tfq_qnn.data.pixels import as_images
from tfq_qnn.data.source import Request, Source, listing
from tfq_qnn.data.states import check_states


def settle_kind(source: Source, request: Request) -> Source:
    """Returns the source with its samples in the standard layout of their kind."""
    origin = source.origin
    if request.features and (source.kind == "states" or source.decoded):
        what = "image files" if source.decoded else "states"
        raise ValueError(f"{origin}: holds {what}, so --features does not apply")
    if request.white_level is not None and (source.kind == "states" or request.features):
        raise ValueError(f"{origin}: --white-level applies only to pixels, not to features or states")
    shapes = {"x".join(map(str, part.samples.shape[1:])) for part in source.parts.values()}
    if len(shapes) > 1:
        raise ValueError(f"{origin}: the splits hold samples of different shapes, {listing(sorted(shapes))}")
    if source.kind == "states":
        for split, part in source.parts.items():
            check_states(part.samples, origin if len(source.parts) == 1 else f"{origin}, {split} split")
        return source
    return _as_features(source, request) if request.features else as_images(source)


def _as_features(source: Source, request: Request) -> Source:
    parts = {}
    for split, part in source.parts.items():
        if part.samples.dtype.kind == "c" or not np.isfinite(part.samples).all():
            raise ValueError(f"{source.origin}: some features are NaN, infinite or complex")
        parts[split] = part._replace(samples=part.samples.reshape(len(part.samples), -1))
    count = parts[split].samples.shape[1]
    if isinstance(request.features, Scaling) and count != len(request.features.columns):
        raise ValueError(
            f"{source.origin}: has {count:,} features, but {len(request.features.columns):,} are needed"
        )
    columns = source.columns or tuple(str(number + 1) for number in range(count))
    return replace(source, parts=parts, kind="features", columns=columns)
