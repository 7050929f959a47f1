"""Saves the work of simulating equal samples, of which a batch of small binarised images has many."""

from typing import Any

import tensorflow as tf

from tfq_qnn.layers import QCNN


class WithoutRepeats(tf.keras.layers.Layer):
    """Runs a QCNN once for each distinct sample of a batch. Without shots, that changes only the rounding."""

    def __init__(self, layer: QCNN) -> None:
        super().__init__()
        self.layer = layer

    def call(self, samples: Any) -> Any:
        distinct, places = tf.raw_ops.UniqueV2(x=samples, axis=[0])
        outputs = self.layer(tf.ensure_shape(distinct, [None, *samples.shape[1:]]))
        # Along the second axis, the gradient is a plain tensor and not a set of slices.
        return tf.gather(outputs[None], places, axis=1)[0]

    def compute_output_shape(self, input_shape: Any) -> Any:
        return self.layer.compute_output_shape(input_shape)
