"""The input gradient of encoders that have no true one."""

from collections.abc import Callable

import tensorflow as tf

from .framework import attach_gradient


def straight_through(
    run: Callable[[tf.Tensor], tf.Tensor], pixels: tf.Tensor, outputs: tf.Tensor
) -> tf.Tensor:
    """Gives each pixel the slope from black to white, with the other pixels held as they are."""
    held, count = tf.stop_gradient(pixels), pixels.shape[1]

    def gradient(upstream: tf.Tensor) -> list[tf.Tensor]:
        @tf.autograph.experimental.do_not_convert
        def slope(chosen: tf.Tensor) -> tf.Tensor:
            black = held * (1 - chosen)
            return tf.reduce_sum(upstream * (run(black + chosen) - run(black)), 1)

        return [tf.transpose(tf.map_fn(slope, tf.eye(count, dtype=pixels.dtype), parallel_iterations=1))]

    return outputs + attach_gradient(tf.zeros_like(outputs), [pixels], gradient)
