"""A module that starts TensorFlow's threads as it is imported, which rules out forking."""

import tensorflow as tf

ONES = tf.ones((300, 300)) @ tf.eye(300)


def total(task, data):
    return {"total": tf.function(lambda: tf.reduce_sum(ONES @ tf.eye(300)) * task["scale"])().numpy()}
