"""Size limits. Readers check them against a file's header, before they take the memory."""

# Pixel values, features or amplitudes in a data set: 2 GiB as float32.
MAX_VALUES = 2**29
# Pixels in one image file.
MAX_FILE_PIXELS = 64_000_000
# Images in a folder are shrunk until their longer side is at most this.
MAX_FOLDER_SIDE = 128
# Qubits of a state, and spins of a chain.
MAX_QUBITS = 20


def check_size(values: int, origin: object) -> None:
    """Refuses data with more than `MAX_VALUES` values."""
    if values > MAX_VALUES:
        raise ValueError(
            f"{origin}: {values:,} values ({values * 4 / 2**30:.1f} GiB as float32) are over the limit "
            f"of {MAX_VALUES:,}; use fewer or smaller samples"
        )
