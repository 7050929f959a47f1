"""Named settings. Apart from the papers' own, they are chosen on validation images."""

from tfq_qnn.training.settings import QCNNSettings, QuanvSettings, Settings

PRESETS: dict[str, dict[str, Settings]] = {
    "qcnn": {
        # Upadhyay's protocol: 16 picked pixels, whose 0-255 values are the angles in radians.
        "paper": QCNNSettings(
            paper=True,
            data="mnist",
            classes=("3", "6"),
            validation=0,
            resize="pick",
            white_angle=255,
            initializer="uniform",
            loss="mse",
            epochs=5,
            batch_size=50,
            learning_rate=0.02,
            cosine_decay=False,
            keep_best=False,
        ),
        "small": QCNNSettings(data="mnist", classes=("3", "6"), cluster=False, train_readout=True, epochs=20),
        "tree": QCNNSettings(
            data="mnist",
            classes=("3", "6"),
            qubits=64,
            layout="tree",
            grid=(8, 8),
            cluster=False,
            shared=False,
            train_readout=True,
            learning_rate=0.01,
            epochs=20,
        ),
        "mnist-01": QCNNSettings(
            data="mnist", classes=("0", "1"), qubits=8, encoder="amplitude", shared=False, train_readout=True
        ),
        "fashion-01": QCNNSettings(
            data="fashion-mnist",
            classes=("0", "1"),
            qubits=8,
            encoder="amplitude",
            shared=False,
            depth=2,
            train_readout=True,
            learning_rate=0.01,
        ),
        "ten-classes": QCNNSettings(
            data="mnist",
            classes=("all",),
            qubits=10,
            encoder="amplitude",
            shared=False,
            depth=10,
            logit_scale=30,
            batch_size=250,
            learning_rate=0.005,
        ),
    },
    "quanv": {
        # The protocol of Mattern et al. is in `tfq_qnn.papers.mattern`; these values describe it.
        "paper": QuanvSettings(
            paper=True,
            data="mnist",
            image_size=(14, 14),
            filters=(1,),
            rotations=4,
            pool_size=1,
            normalise=False,
            epochs=50,
            batch_size=2,
            learning_rate=0.01,
            cosine_decay=False,
            keep_best=False,
            baseline=False,
        ),
        "best": QuanvSettings(
            data="mnist",
            encoder="frqi",
            ancillas=False,
            filters=(8,),
            kernel_size=(4, 4),
            ansatz_layers=2,
            pool_size=3,
            batch_size=100,
            learning_rate=0.005,
            epochs=5,
        ),
    },
}
