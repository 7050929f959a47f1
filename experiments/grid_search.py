"""Chooses a QCNN's layout and block with scikit-learn's `GridSearchCV`, under any Keras back end."""

import argparse

import keras
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler

from tfq_qnn import QCNN
from tfq_qnn.data import load
from tfq_qnn.layers import Readout

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--qubits", type=int, default=4)
parser.add_argument("--epochs", type=int, default=5)
parser.add_argument("--blocks", nargs="+", default=["tfq", "hur6"])
args = parser.parse_args()

data = load(classes=["3", "6"])
train, test = ((split.images.reshape(-1, 28 * 28), split.labels) for split in (data.train, data.test))


def make_model(X, y, **options):
    qcnn = QCNN(args.qubits, seed=0, **options)
    model = keras.Sequential([keras.Input(X.shape[1:]), qcnn, Readout(data.class_names)])
    model.compile(keras.optimizers.Adam(0.03), "categorical_crossentropy")
    return model


keras.utils.set_random_seed(0)
# In a pipeline, the projection and the scaling never see the fold that scores them.
pipeline = Pipeline(
    [
        ("pca", PCA(args.qubits, random_state=0)),
        ("scale", MinMaxScaler(clip=True)),
        ("qcnn", keras.wrappers.SKLearnClassifier(make_model)),
    ]
)
options = ParameterGrid({"layout": ["ring", "tree"], "conv": args.blocks})
search = GridSearchCV(pipeline, {"qcnn__model_kwargs": list(options)}, cv=2, error_score="raise")
search.fit(*train, qcnn__epochs=args.epochs, qcnn__verbose=0)
print(f"Best: {search.best_params_['qcnn__model_kwargs']}, at {search.best_score_:.2%} in cross-validation")
print(f"Test accuracy: {search.score(*test):.2%}")
