"""What a layer's circuit does over random weights: the states that it reaches, and how its gradients vary."""

from .gradients import gradient_variance
from .sampling import Statistic
from .states import entangling_capability, expressibility
from .trends import Trend, trend

__all__ = ["Statistic", "Trend", "entangling_capability", "expressibility", "gradient_variance", "trend"]
