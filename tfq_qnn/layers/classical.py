"""The classical layers around a circuit: image preprocessing before it, class probabilities after it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .bridges import bridge
from .framework import Layer, keras, register

# ITU-R BT.601, as Pillow uses, so a colour file and its grey copy give the same result.
_LUMA = (0.299, 0.587, 0.114)
# Keeps the logarithm finite for an outcome that no shot gave.
_LEAST_PROBABILITY = 1e-6


def _check_images(layer: str, shape: Sequence[int | None]) -> None:
    if len(shape) != 4 or None in tuple(shape)[1:]:
        raise ValueError(f"{layer} takes images of shape [batch, height, width, colours], got {tuple(shape)}")


def _area_weights(old: int, new: int) -> np.ndarray:
    """Returns the share of each new pixel (rows) that each old pixel (columns) covers."""
    edges = np.linspace(0, old, new + 1)
    covered = np.clip(edges[:, None] - np.arange(old), 0, 1)
    return np.diff(covered, axis=0) * new / old


def _pick_weights(old: int, new: int) -> np.ndarray:
    """Returns a one-hot row for the old pixel under each new pixel's centre."""
    return np.eye(old)[(2 * np.arange(new) + 1) * old // (2 * new)]


_RESIZE_METHODS = {"area": _area_weights, "pick": _pick_weights}


@register
class Resize(Layer):
    """Resizes images, [B, H, W, C] to [B, height, width, C], up or down by any ratio.

    Unlike `tf.image.resize(method="area")`, it is differentiable and runs under XLA.

    Args:
        size: The new height and width, or one number for both.
        method: `"area"` gives each new pixel the mean of the area that it covers. `"pick"` takes the pixel
            under its centre and ignores the rest, as Upadhyay does: rows and columns 3, 10, 17 and 24 when
            28 becomes 4.

    Example:
        >>> tuple(Resize(4)(np.zeros((5, 28, 28, 1))).shape)
        (5, 4, 4, 1)
    """

    _settings = ("size", "method")

    def __init__(self, size: int | Sequence[int], method: str = "area", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = (size, size) if isinstance(size, int) else tuple(size)
        if len(self.size) != 2 or min(self.size) < 1:
            raise ValueError(f"size must be one or two positive integers, got size={size!r}")
        if method not in _RESIZE_METHODS:
            raise ValueError(f"unknown resize method {method!r}; choose from {', '.join(_RESIZE_METHODS)}")
        self.method = method

    def build(self, input_shape: Sequence[Any]) -> None:
        _check_images("Resize", input_shape)
        weights = _RESIZE_METHODS[self.method]
        self._rows = weights(input_shape[1], self.size[0])
        self._columns = weights(input_shape[2], self.size[1])
        super().build(input_shape)

    def call(self, images: Any) -> Any:
        # A GPU would round float32 operands to TF32, which can push white out of the next layer's range.
        ops, (_, height, width, colours) = bridge.for_call(images), images.shape
        rows, columns = (ops.constant(weights, ops.wide) for weights in (self._rows, self._columns))
        lines = ops.matmul(rows, ops.reshape(ops.cast(images, ops.wide), [-1, height, width * colours]))
        lines = ops.reshape(ops.transpose(ops.reshape(lines, [-1, width, colours]), [0, 2, 1]), [-1, width])
        planes = ops.reshape(
            ops.matmul(lines, ops.transpose(columns, [1, 0])), [-1, self.size[0], colours, self.size[1]]
        )
        return ops.cast(ops.transpose(planes, [0, 1, 3, 2]), images.dtype)

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (input_shape[0], *self.size, input_shape[3])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "size": list(self.size), "method": self.method}


@register
class Greyscale(Layer):
    """Turns RGB images into their luma, [B, H, W, 3] to [B, H, W, 1]. Grey images pass unchanged.

    Example:
        >>> green = np.array([[[[0.0, 1.0, 0.0]]]])
        >>> round(float(Greyscale()(green)[0, 0, 0, 0]), 3)
        0.587
    """

    def build(self, input_shape: Sequence[Any]) -> None:
        _check_images("Greyscale", input_shape)
        if input_shape[3] not in (1, 3):
            raise ValueError(f"Greyscale takes images of 1 or 3 colours, got {input_shape[3]}")
        super().build(input_shape)

    def call(self, images: Any) -> Any:
        if images.shape[3] == 1:
            return images
        return sum(images[..., i : i + 1] * share for i, share in enumerate(_LUMA))

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (*input_shape[:3], 1)


@register
class Binarise(Layer):
    """Maps values above `threshold` to 1 and the others to 0. NaN stays NaN.

    Example:
        >>> np.asarray(Binarise()(np.array([[0.2, 0.5, 0.9]]))).tolist()
        [[0.0, 0.0, 1.0]]
    """

    _settings = ("threshold",)

    def __init__(self, threshold: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.threshold = threshold

    def call(self, values: Any) -> Any:
        ops = bridge.for_call(values)
        return ops.xp.where(ops.xp.isnan(values), values, ops.cast(values > self.threshold, values.dtype))

    def compute_output_shape(self, input_shape: Sequence[Any]) -> Sequence[Any]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "threshold": self.threshold}


@register
class PCA(Layer):
    """Projects samples on their principal components, [B, ...] to [B, components] in [0, 1].

    Call `adapt` with the training data first; until then the output is NaN. Each component's range on that
    data is mapped to [0, 1], the quantum layers' default `value_range`, and later samples are clipped to it.
    The projection is saved with the model and is not trained.

    Args:
        components: The number of outputs, such as `QCNN(...).input_size`.

    Example:
        >>> images, pca = np.random.default_rng(0).random((20, 6, 6, 1)), PCA(4)
        >>> pca.adapt(images)
        >>> tuple(pca(images).shape)
        (20, 4)
    """

    _settings = ("components",)

    def __init__(self, components: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if components < 1:
            raise ValueError(f"components must be positive, got components={components!r}")
        self.components = components

    def build(self, input_shape: Sequence[Any]) -> None:
        values = int(np.prod(input_shape[1:]))
        self.kernel = self.add_weight(
            name="kernel", shape=(values, self.components), initializer="zeros", trainable=False
        )
        self.bias = self.add_weight(
            name="bias",
            shape=(self.components,),
            initializer=keras.initializers.Constant(np.nan),
            trainable=False,
        )
        super().build(input_shape)

    def adapt(self, samples: np.ndarray) -> None:
        """Fits the projection to `samples`, of shape [N, ...], which must hold no test data."""
        from sklearn import decomposition  # Slow to import, and a loaded model does not need it.

        flat = np.reshape(samples, (len(samples), -1))
        if self.components > min(flat.shape):
            raise ValueError(
                f"PCA to {self.components} components needs as many samples and as many values a sample, "
                f"got {flat.shape[0]} samples of {flat.shape[1]} values"
            )
        axes = decomposition.PCA(self.components, random_state=0).fit(flat).components_.T
        projected = flat @ axes
        low, span = projected.min(axis=0), np.ptp(projected, axis=0)
        # A component without variance holds rounding errors only, which must not be magnified.
        scale = np.divide(1, span, out=np.zeros_like(span, float), where=span > 1e-3 * span.max())
        if not self.built:
            self.build((None, *samples.shape[1:]))
        self.set_weights([axes * scale, -low * scale])

    def call(self, samples: Any) -> Any:
        ops = bridge.for_call(samples)
        kernel, bias = (ops.tensor(self._read(each), self.compute_dtype) for each in (self.kernel, self.bias))
        return ops.clip(ops.matmul(ops.reshape(samples, [-1, kernel.shape[0]]), kernel) + bias, 0.0, 1.0)

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (input_shape[0], self.components)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "components": self.components}


@register
class Readout(Layer):
    """Turns readouts into class probabilities: a scale and a bias for each, then softmax.

    It takes [B, classes], or [B, 1] for two classes, where the one readout speaks for the second class. It
    returns [B, classes]. With `trainable=False` the scale and bias keep their first values.

    Args:
        class_names: One name for each output, saved with the model.
        scale: The first value of each scale. Expectations lie in [-1, 1], so a confident prediction needs a
            scale well above 1. The default is 8, or 1 with `from_probabilities`.
        bias: The first value of each bias.
        from_probabilities: Whether the inputs are probabilities of outcomes, at least one for each class.
            The logarithms of the first of them are the readouts, and the others are ignored.

    Example:
        >>> np.asarray(Readout(["three", "six"])(np.array([[0.0]]))).tolist()
        [[0.5, 0.5]]
    """

    _settings = ("class_names", "initial_scale", "initial_bias", "from_probabilities")

    def __init__(
        self,
        class_names: Sequence[str],
        scale: float | None = None,
        bias: float = 0.0,
        from_probabilities: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if len(class_names) < 2:
            raise ValueError(f"Readout needs at least two classes, got class_names={list(class_names)!r}")
        self.class_names = tuple(str(name) for name in class_names)
        self.from_probabilities = bool(from_probabilities)
        self.initial_scale = (1.0 if from_probabilities else 8.0) if scale is None else scale
        self.initial_bias = bias

    def build(self, input_shape: Sequence[Any]) -> None:
        classes = len(self.class_names)
        if self.from_probabilities:
            if len(input_shape) != 2 or input_shape[1] < classes:
                raise ValueError(
                    f"Readout of {classes} classes takes at least as many probabilities, got shape "
                    f"{tuple(input_shape)}; set readouts={(classes - 1).bit_length()} on the layer before it"
                )
        elif tuple(input_shape)[1:] not in ((classes,), (1,) if classes == 2 else None):
            raise ValueError(
                f"Readout of {classes} classes takes shape [batch, {'1 or 2' if classes == 2 else classes}], "
                f"got {tuple(input_shape)}; set readouts={classes} on the layer before it"
            )
        shape, constant = (min(input_shape[1], classes),), keras.initializers.Constant
        self.scale = self.add_weight(name="scale", shape=shape, initializer=constant(self.initial_scale))
        self.bias = self.add_weight(name="bias", shape=shape, initializer=constant(self.initial_bias))
        super().build(input_shape)

    def call(self, readouts: Any) -> Any:
        xp = bridge.xp
        scale, bias = (
            bridge.tensor(self._read(each), self.compute_dtype) for each in (self.scale, self.bias)
        )
        if self.from_probabilities:
            readouts = xp.log(readouts[:, : len(self.class_names)] + _LEAST_PROBABILITY)
        logits = readouts * scale + bias
        if logits.shape[1] == 1:
            logits = xp.concatenate([xp.zeros_like(logits), logits], axis=1)
        # Keras's softmax lets its losses recover the logits, which keeps them exact for confident outputs.
        return keras.activations.softmax(logits)

    def compute_output_shape(self, input_shape: Sequence[Any]) -> tuple[Any, ...]:
        return (input_shape[0], len(self.class_names))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "class_names": list(self.class_names),
            "scale": self.initial_scale,
            "bias": self.initial_bias,
            "from_probabilities": self.from_probabilities,
        }
