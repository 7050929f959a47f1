"""One way for each framework to differentiate and train a model, which all tools in it share."""

LEARNING_RATE = 0.01
# Training lowers the mean squared distance of the outputs from this.
TARGET = 0.5
