"""The three ways to compute a circuit's outputs. Each offers candidates, and writes the chosen ones."""

from .method import Method
from .pauli import PauliMethod
from .state import StateMethod
from .transfer import TransferMethod

# The quickest to try comes first.
METHODS: dict[str, type[Method]] = {"pauli": PauliMethod, "state": StateMethod, "transfer": TransferMethod}
