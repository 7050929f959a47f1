"""Trains a QCNN inside a plain `torch.nn.Module` to tell threes from sixes."""

import argparse
import os

os.environ["KERAS_BACKEND"] = "torch"  # Before Keras is imported.

import torch

from tfq_qnn import QCNN
from tfq_qnn.data import load

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--qubits", type=int, default=8)
parser.add_argument("--epochs", type=int, default=5)
args = parser.parse_args()

data = load(classes=["3", "6"])
train, test = (
    torch.utils.data.TensorDataset(torch.tensor(split.images), torch.tensor(split.labels).long())
    for split in (data.train, data.test)
)


class Hybrid(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.features = torch.nn.Linear(28 * 28, args.qubits)
        self.qcnn = QCNN(args.qubits, seed=0, name="qcnn")
        self.head = torch.nn.Linear(1, 2)

    def forward(self, images):
        return self.head(self.qcnn(torch.sigmoid(self.features(images.flatten(1)))))


torch.manual_seed(0)
model = Hybrid()
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(args.epochs):
    for images, labels in torch.utils.data.DataLoader(train, batch_size=50, shuffle=True):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"Epoch {epoch + 1}: loss {loss.item():.3f}")

images, labels = test.tensors
with torch.no_grad():
    print(f"Test accuracy: {(model(images).argmax(1) == labels).float().mean():.2%}")
